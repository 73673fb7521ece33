import pytest

from paperlib.paper.claims.rules import Rule
from paperlib.paper.claims.wording import reasons, spans
from paperlib.paper.records.values import Value

VALUES = {
    "ZERO": Value(value=0.2),
    "next.tau": Value(value=-0.24, interval=(-0.84, 0.37)),
    "head.tau": Value(value=0.97, interval=(0.95, 0.99)),
    "near.tau": Value(value=0.2004),
    "lost": Value(value=None),
    "site": Value(value="hidden1"),
}


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("abs(next.tau) < ZERO", "τ −0.24 is not within 0.2 of 0"),
        ("abs(near.tau) < ZERO", "τ 0.2004 is not within 0.2 of 0"),
        ("ZERO < head.tau", "τ 0.97 is above 0.2"),
        ("not head.tau >= 2 * ZERO", "τ 0.97 is at least 0.4"),
        ("0 < head.tau < ZERO", "τ 0.97 is not under 0.2"),
        ("head.tau > 0 and next.tau > 0", "τ (next) −0.24 is not above 0"),
        ("max(abs(next.tau), abs(head.tau)) < 0.5", "τ (head) 0.97 is not within 0.5 of 0"),
        ("low(next.tau) > 0", "the low end of τ, −0.84, is not above 0"),
        ("site == 'hidden2'", "site hidden1 is not “hidden2”"),
        ("lost > 0", "lost was not measured"),
    ],
)
def test_a_rule_names_the_comparisons_that_decide_it(rule, words):
    assert reasons(Rule(rule, VALUES)) == words


@pytest.mark.parametrize(
    ("rule", "spanned"),
    [
        ("abs(next.tau) < ZERO", True),  # both ends fail, and the middle holds
        ("next.tau > 0", True),
        ("low(next.tau) > 0", True),
        ("low(head.tau) > 0", False),
        ("head.tau > ZERO", False),
    ],
)
def test_an_interval_that_spans_a_limit_is_named(rule, spanned):
    said = ["the interval of τ −0.24 [−0.84, 0.37] spans the limit"]
    assert spans(Rule(rule, VALUES)) == said * spanned
