import pytest

import paperlib.paper.claims.cards as cards
from paperlib.paper.claims.statuses import Claims
from paperlib.paper.records.values import Value


def judge(beta, tau, control=0.0, *, literal_tau=None, stand_in=None):
    claim = dict.fromkeys(["id", "chapter", "says", "where", "paper"], "x") | {
        "ours": "τ {probe.tau}",
        "parts": {"slope": "probe.beta > 0", "tau": "probe.tau > LOAD"},
        "controls": "abs(probe.control) < 0.2",
    }
    numbers = {"probe.beta": beta, "probe.tau": tau, "probe.control": control}
    numbers["literal.tau"] = tau if literal_tau is None else literal_tau
    values = {name: Value(value=number) for name, number in numbers.items()}
    (judgement,) = Claims(limits={"LOAD": 0.3}, claims=[claim]).judge("x", values, {"x": stand_in})
    return judgement


def test_the_status_follows_how_many_parts_hold():
    statuses = [judge(*numbers).status for numbers in [(1, 0.9), (1, 0.1), (-1, 0.1)]]
    assert statuses == ["reproduced", "partly reproduced", "differs"]
    assert judge(1, 0.1, stand_in="a toy").status == "stand-in partly agrees"
    assert judge(1, -0.25).ours == "τ −0.25"


def test_a_control_that_is_not_about_zero_voids_the_claim():
    judgement = judge(1, 0.9, control=0.5)
    assert (judgement.status, judgement.void) == ("no verdict", True)


def test_the_literal_reading_is_flagged_only_where_it_changes_the_status():
    assert judge(1, 0.9, literal_tau=0.8).literal_status is None
    assert judge(1, 0.9, literal_tau=0.0).literal_status == "partly reproduced"


def judged(numbers, **fields):
    claim = dict.fromkeys(["id", "chapter", "says", "where", "paper"], "x") | {
        "ours": "the probe's τ {a.probe.tau}",
        "parts": {"It is used": "a.probe.tau > 0.3"},
    }
    values = {name: Value(value=number, tolerance=0.05) for name, number in numbers.items()}
    (judgement,) = Claims(claims=[claim | fields]).judge("x", values, {})
    return judgement


def test_the_fitted_reading_swaps_the_values_of_parts_and_controls():
    numbers = {"a.probe.tau": 0.9, "a.probe.random": 0.5, "a.fitted.tau": 0.1, "a.fitted.random": 0}
    row = judged(numbers, controls="a.probe.random < 0.2", fitted=True).row()
    assert (row["status"], row["fitted_status"]) == ("no verdict", "differs")
    assert row["fitted_ours"] == "the probe's τ 0.10"
    own = judged(numbers, fitted={"parts": {"It is inert": "a.fitted.tau < 0.2"}})
    assert own.fitted.parts == {"It is inert": True}


def test_a_missing_fitted_value_is_never_replaced_by_the_printed_one():
    assert judged({"a.probe.tau": 0.9}, fitted=True).fitted.status == "not run"


@pytest.mark.parametrize(
    ("tau", "reach", "reason"),
    [
        (0.9, 0.01, "The site is bypassed: reach 0.010 is under 0.2"),
        (0.9, None, "The site is bypassed: reach was not measured"),
        (None, 0.9, "It is used: τ was not measured"),
    ],
)
def test_a_void_test_gives_its_reason_and_still_shows_its_parts(tau, reach, reason):
    numbers = {"a.probe.tau": tau, "reach": reach}
    judgement = judged(numbers, void_if={"The site is bypassed": "reach < 0.2"})
    assert (judgement.status, judgement.void_reasons) == ("no verdict", (reason,))
    assert judgement.parts == {"It is used": tau is not None}


def test_a_rule_on_an_interval_has_no_verdict_without_one():
    judgement = judged({"a.probe.tau": 0.9}, parts={"It may be 0": "low(a.probe.tau) <= 0"})
    assert (judgement.status, *judgement.void_reasons) == (
        "no verdict",
        "It may be 0: τ has no interval",
    )


@pytest.mark.parametrize(
    ("first", "second", "control", "may_become"),
    [
        (1, 0.01, 0, ("reproduced",)),
        (1, -1, 0, ()),
        (1, 0.01, 0.9, ()),
        (1, -1, 0.19, ("no verdict",)),
        (1, -1, 0.21, ("partly reproduced",)),
    ],
)
def test_a_status_may_flip_only_if_the_tolerances_reach_another(first, second, control, may_become):
    parts = {"first": "a.probe.tau > 0", "second": "b > 0.02"}
    numbers = {"a.probe.tau": first, "b": second, "control": control}
    judgement = judged(numbers, parts=parts, controls="control < 0.2")
    assert (judgement.may_become, judgement.borderline) == (may_become, bool(may_become))


def test_the_pages_give_the_failed_comparison_the_table_and_the_amendment():
    numbers = {"a.probe.tau": 0.28, "a.fitted.tau": 0.9}
    judgement = judged(numbers, fitted=True, data="readings", amended="The limit was ours")
    title, _, fold = cards.claim_card(judgement).replace("\\", "").partition("\n")
    assert title.endswith("{status}`differs` (may flip) Fitted: {status}`reproduced`")
    assert "✗ Fails: It is used (τ 0.28 is not above 0.3)" in fold
    assert "/results/x/readings.csv" in fold
    assert cards.amendments([judgement]) == "- {ref}`x <claim-x>`: The limit was ours"
    assert cards.flips([judgement]).endswith("{status}`differs` may become {status}`reproduced`")
