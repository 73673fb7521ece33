import numpy as np
import pandas as pd
import pytest

from paperlib.paper.errors import PaperError
from paperlib.paper.records.tolerance import chapter_wide, column_widths, parse, width


def test_a_cell_may_move_by_the_spread_over_its_own_seeds():
    table = pd.DataFrame({"kind": [*"aaabbb"], "seed": [0, 1, 2] * 2, "x": [1.0, 2, 3, 5, 5, 5]})
    widths = column_widths(table, "x", ["kind", "seed"], None)
    assert widths == pytest.approx([1, 1, 1, 0.05, 0.05, 0.05], abs=1e-5)


def test_a_derived_tolerance_never_spans_inert_and_load_bearing():
    table = pd.DataFrame({"seed": [0, 1], "tau": [1.0, -1.0]})
    assert column_widths(table, "tau", ["seed"], None)[0] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("name", "exact", "expected"),
    [
        ("pairs.transfer", False, 0.1),
        ("next.pattern.transfer", False, 0.01),
        ("readings.random_tau", False, "2%"),
        ("readings.random_transfer", False, 0.5),
        ("readings.verdict", True, 0.03),
        ("readings.parameters", True, None),
    ],
)
def test_the_first_pattern_that_fits_counts_and_no_wildcard_loosens_a_count(name, exact, expected):
    declared = {"pairs.*": 0.1, "transfer": 0.01, "*tau": "2%", "verdict": 0.03, "*": 0.5}
    assert chapter_wide(name, declared, exact=exact) == expected


def test_a_tolerance_may_be_absolute_and_relative_at_once():
    assert width("x", np.array([0, -10]), declared="1e-2 + 5%") == pytest.approx([0.01, 0.51])


@pytest.mark.parametrize("declared", [-0.1, float("inf"), float("nan"), "5", "five%", None])
def test_a_malformed_tolerance_is_refused(declared):
    with pytest.raises(PaperError, match="Give a number"):
        parse("x", declared)


ROWS = pd.DataFrame({"patch": ["probe", "fitted", "fitted"], "effect": [0.5, -0.001, -0.5]})


@pytest.mark.parametrize(
    ("condition", "widths"),
    [
        ("patch = probe", [2, 0.11, 0.11]),
        ("effect < 0.01", [0.11, 2, 0.11]),
        ("effect = -0.5", [0.11, 0.11, 2]),
    ],
)
def test_the_rows_that_a_tolerance_names_get_their_own(condition, widths):
    declared = f"2 where {condition}, else 0.01 + 10%"
    assert column_widths(ROWS.assign(tau=1.0), "tau", [], declared) == pytest.approx(widths)
    assert width("a.mean.tau", 1.0, declared=declared) == pytest.approx(0.11)


@pytest.mark.parametrize("condition", ["efect < 1", "patch < 1", "effect = probe", "effect > 1"])
def test_a_condition_that_fits_no_column_is_refused(condition):
    with pytest.raises(PaperError, match="The tolerance"):
        column_widths(ROWS, "effect", [], f"2 where {condition}, else 0.1")
