import pytest

from paperlib.paper.claims.rules import Rule
from paperlib.paper.errors import PaperError
from paperlib.paper.records.values import Value

VALUES = {
    "a.b": Value(value=0.5, interval=(0.4, 0.7), tolerance=0.05),
    "c": Value(value=-0.3, tolerance=0.05),
    "word": Value(value="inert"),
    "lost": Value(value=None),
}


@pytest.mark.parametrize(
    ("text", "holds", "borderline"),
    [
        ("abs(c) < a.b", True, False),
        ("0 < a.b < 0.52", True, True),
        ("low(a.b) > 0.5 or high(a.b) < 0.6", False, False),
        ("a.b + c > 0.28", False, True),
        ("max(a.b, c) == a.b and not word == 'partial'", True, False),
        ("lost < 1 or lost >= 1", False, False),
        ("low(c) > -100", False, False),
        ("low(c) <= 0 or high(c) > 0 or low(lost) <= 0 or lost != 0", False, False),
        ("min(1, lost) < 2", False, False),
        ("lost or not lost or not lost > 1 or not c / 0 > 1 or lost ** 0 == 1", False, False),
        ("not (lost > 1 or c > 0)", False, False),
        ("not (lost > 1 and c > 0)", True, False),
        ("lost > 1 or c < 0", True, False),
    ],
)
def test_rules(text, holds, borderline):
    rule = Rule(text, VALUES)
    assert (rule.holds(), rule.borderline()) == (holds, borderline)


@pytest.mark.parametrize("text", ["open('file')", "a.c > 0", "[c]", "c >"])
def test_a_rule_is_only_a_comparison_of_cited_values(text):
    with pytest.raises(PaperError):
        Rule(text, VALUES).holds()
