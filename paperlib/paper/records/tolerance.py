"""How far a recomputed number may lie from its record."""

import math
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from paperlib.paper.errors import PaperError

# A number is absolute. Text such as "5%" is relative to the recorded value; "0.01 + 5%" is both.
# "0.3 where effect < 0.01, else 0.02" gives a table's unsteady rows a tolerance of their own.
Tolerance = float | str

# What a number gets in a chapter that declares its tolerances, if no pattern fits it.
ROUNDING = "0.1%"

ABSOLUTE_FLOOR = 1e-6
RELATIVE_FLOOR = 0.01

_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_BY_ROW = re.compile(
    r"(?P<own>.+) where (?P<column>\w+) (?P<sign>[<=]) (?P<to>.+), else (?P<rest>.+)"
)
# A reading is a value on the scale where 0 is inert and 1 is load-bearing.
_READING = re.compile(r"(^|[._])(transfer|tau|tau_donor)$")


def declared_for(column: str, declared: Mapping[str, Tolerance]) -> Tolerance | None:
    """The tolerance given under the column's name, or else under the first pattern that fits."""
    fitting = (value for pattern, value in declared.items() if fnmatchcase(column, pattern))
    return declared.get(column, next(fitting, None))


def chapter_wide(
    name: str, declared: Mapping[str, Tolerance] | None, *, exact: bool
) -> Tolerance | None:
    """The tolerance under the first pattern that fits a dotted name, or an ending of it.

    Parameters
    ----------
    declared
        The chapter's tolerances. Without any, the spread over seeds decides.
    exact
        Whether it is a count or a word, which may move only if a pattern ends in its own name.
    """
    if declared is None:
        return None
    segments = name.split(".")
    endings = [".".join(segments[start:]) for start in range(len(segments))]
    for pattern, tolerance in declared.items():
        named = pattern.rpartition(".")[2] == segments[-1]
        if (named or not exact) and any(fnmatchcase(ending, pattern) for ending in endings):
            return tolerance
    return None if exact else ROUNDING


def parse(name: str, declared: Tolerance) -> tuple[float, float]:
    """A tolerance's absolute part, and its share of the value, for all but the rows it names."""
    if by_row := _BY_ROW.fullmatch(str(declared)):
        return [parse(name, each) for each in _own_and_rest(by_row)][1]
    if isinstance(declared, Real) and 0 <= float(declared) < math.inf:
        return float(declared), 0.0
    if parts := re.fullmatch(rf"(?:({_NUMBER}) *\+ *)?({_NUMBER})%", str(declared)):
        return float(parts[1] or ABSOLUTE_FLOOR), float(parts[2]) / 100
    raise PaperError(
        f"The tolerance of {name} is {declared!r}. Give a number, '5%', '0.01 + 5%' or "
        "'0.3 where effect < 0.01, else 0.02'."
    )


def share_of_rows(name: str, declared: Tolerance | None) -> float:
    """The share of a column of words or truth values that may change."""
    return parse(name, declared)[1] if isinstance(declared, str) else declared or 0.0


def width(name: str, values: Any, *, declared: Tolerance | None, spread: Any = 0.0) -> Any:
    """The tolerance of each of ``values``: as declared, or else their ``spread`` over seeds."""
    size = np.nan_to_num(np.abs(values), posinf=0.0)
    if declared is not None:
        absolute, relative = parse(name, declared)
        return absolute + relative * size
    derived = np.fmax(spread, RELATIVE_FLOOR * size + ABSOLUTE_FLOOR)
    return np.fmin(derived, _widest(values)) if _READING.search(name) else derived


def column_widths(
    table: pd.DataFrame, column: str, keys: Sequence[str], declared: Tolerance | None
) -> Any:
    """The tolerance of each cell in a numeric column."""
    values = table[column].to_numpy(dtype=float)
    if by_row := _BY_ROW.fullmatch(str(declared)):
        own, rest = (width(column, values, declared=each) for each in _own_and_rest(by_row))
        return np.where(unsteady_rows(table, declared), own, rest)
    if declared is not None or pd.api.types.is_integer_dtype(table[column]):
        return width(column, values, declared=declared or 0.0)
    if "seed" not in keys:
        raise PaperError(
            f"The column {column!r} has no spread over seeds to take a tolerance from. "
            f"Declare one, as in tolerance={{{column!r}: 0.01}}."
        )
    groups = [table[key] for key in keys if key != "seed"] or np.zeros(len(table))
    finite = table[column].where(np.isfinite(values))
    spread = finite.groupby(groups, dropna=False).transform("std").to_numpy()
    return width(column, values, declared=None, spread=spread)


def unsteady_rows(table: pd.DataFrame, declared: Tolerance | None) -> np.ndarray:
    """Whether each row is one that the tolerance names with ``where``."""
    if not (by_row := _BY_ROW.fullmatch(str(declared))):
        return np.zeros(len(table), dtype=bool)
    try:
        cells, to = table[by_row["column"]], by_row["to"]
        if by_row["sign"] == "<":
            rows = cells.abs() < float(to)
        else:
            rows = cells == float(to) if cells.dtype.kind in "if" else cells.astype(str) == to
    except (KeyError, TypeError, ValueError):
        raise PaperError(
            f"The tolerance {declared!r} does not fit a table of {', '.join(table)}. Name one of "
            "those columns, with `=` and one of its values, or with `<` and a number."
        ) from None
    return rows.to_numpy()


def refuse_if_blind(name: str, values: Any, widths: Any) -> None:
    """Refuse a tolerance within which a reading could be inert or load-bearing."""
    if _READING.search(name) and np.any(widths > _widest(values)):
        raise PaperError(
            f"The tolerance of {name} spans both inert and load-bearing, so verifying it would "
            "prove nothing. Narrow it, or measure with more seeds or pairs."
        )


def _own_and_rest(by_row: re.Match[str]) -> list[Tolerance]:
    return [
        float(each) if re.fullmatch(_NUMBER, each) else each for each in by_row.group("own", "rest")
    ]


def _widest(readings: Any) -> Any:
    from paperlib.instrument.estimate.verdict import (
        Thresholds,  # loads PyTorch, which most commands spare
    )

    limits = Thresholds()
    return np.maximum(readings - limits.inert, limits.load_bearing - readings)
