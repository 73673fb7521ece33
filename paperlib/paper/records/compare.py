"""Setting a run against its record."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from paperlib.paper.errors import VerificationError
from paperlib.paper.records.manifest import ClaimEntry, Manifest, TableEntry
from paperlib.paper.records.store import Record
from paperlib.paper.records.terms import changed_terms, shared, under_each_reading
from paperlib.paper.records.tolerance import column_widths, share_of_rows
from paperlib.paper.records.values import Value

_MOST_SHOWN = 20


def verify(recorded: Record, run: Record) -> None:
    """Raise unless the run holds, and say what to do about it."""
    if not (found := differences(recorded, run)):
        return
    name = run.manifest.chapter
    more = [f"... and {len(found) - _MOST_SHOWN} more."] if len(found) > _MOST_SHOWN else []
    remedy = f"Find out why. If the change is meant, run `paperlib record {name}`."
    if recorded.files == run.files:
        remedy = (
            "The tables are as recorded. If the change is meant, run "
            f"`paperlib record {name} --keep-tables`."
        )
    elif not recorded.manifest.binds:
        remedy = (
            "The first release made this record, and the audit's estimator has been corrected "
            "since, which moves the numbers that rest on it. If that is all that changed, record "
            f"again with `paperlib record {name}`."
        )
    lines = [f"The chapter {name} no longer matches its record.", *found[:_MOST_SHOWN], *more]
    raise VerificationError("\n  ".join(lines) + f"\n{remedy}")


def differences(recorded: Record, run: Record) -> list[str]:
    """One sentence for each rule, tolerance, value, cell, status or download that does not hold."""
    old, new = recorded.manifest, run.manifest
    found = []
    for kind, before, after in (
        ("value", old.values, new.values),
        ("claim", old.claims, new.claims),
        ("table", old.tables, new.tables),
    ):
        found += _missing_and_extra(kind, before, after)
    if old.binds:
        found += changed_terms(old, new)
    for name, value, now in shared(old.values, new.values):
        found += _value_differences(name, value, now, interval=old.binds)
    for name, claim, judged in under_each_reading(old.claims, new.claims):
        found += _claim_differences(name, claim, judged)
    for name, entry, declared in shared(old.tables, new.tables):
        found += _table_differences(name, entry, declared, recorded.table(name), run.table(name))
    if found and old.weights != new.weights:
        found.insert(0, f"The weights were {old.weights}, and are now {new.weights}.")
    return found


def side_by_side(recorded: Manifest, run: Manifest) -> pd.DataFrame:
    """Each cited value and claim status of the run, beside the record's."""

    def texts(manifest: Manifest) -> pd.Series:
        values = {name: value.text(interval=True) for name, value in manifest.values.items()}
        statuses = under_each_reading(manifest.claims, manifest.claims)
        claims = {f"claim {name}": claim.status for name, claim, _ in statuses}
        return pd.Series(values | claims, dtype=object)

    now = texts(run)
    columns = {"Recorded": texts(recorded).reindex(now.index).fillna("–"), "This run": now}
    return pd.DataFrame(columns).rename_axis("Value").reset_index()


def _missing_and_extra(kind: str, before: Mapping[Any, Any], after: Mapping[Any, Any]) -> list[str]:
    missing = [
        f"The {kind} {name} is missing from this run." for name in before if name not in after
    ]
    extra = [f"The {kind} {name} is not in the record." for name in after if name not in before]
    return missing + extra


def _value_differences(name: str, old: Value, new: Value, *, interval: bool) -> Iterator[str]:
    if isinstance(old.value, int | float) and isinstance(new.value, int | float):
        if abs(new.value - old.value) > old.tolerance:
            yield _moved(name, old.value, new.value, old.tolerance)
        elif interval and not _same_interval(old, new):
            yield (
                f"The interval of {name} was {_ends(old)}, and is now {_ends(new)} "
                f"(tolerance {old.tolerance:.2g})."
            )
    elif old.value != new.value:
        yield f"{name} was {old.value!r}, and is now {new.value!r}."


def _same_interval(old: Value, new: Value) -> bool:
    if old.interval and new.interval:
        return np.allclose(new.interval, old.interval, rtol=1e-9, atol=old.tolerance)
    return old.interval == new.interval


def _ends(value: Value) -> str:
    return "[{:.6g}, {:.6g}]".format(*value.interval) if value.interval else "absent"


def _claim_differences(name: str, old: ClaimEntry, new: ClaimEntry) -> Iterator[str]:
    if old.status != new.status and not old.borderline:
        yield f"The claim {name} was '{old.status}', and is now '{new.status}'."


def _table_differences(
    name: str, entry: TableEntry, asked: TableEntry, old: pd.DataFrame, new: pd.DataFrame
) -> Iterator[str]:
    """Of the record's tolerance and the one that the notebook ``asked``, the stricter counts."""
    if changed := _missing_and_extra(f"{name} column", dict(old.dtypes), dict(new.dtypes)):
        yield from changed
        return
    old_rows, new_rows = _rows(old, entry.keys), _rows(new, entry.keys)
    if changed := _missing_and_extra(f"{name} row", old_rows, new_rows):
        yield from changed
        return
    labels = list(old_rows)
    new = new.iloc[[new_rows[label] for label in labels]]
    for column in old.columns.difference(entry.keys, sort=False):
        before, after = old[column].to_numpy(), new[column].to_numpy()
        declared = [each.tolerance.get(column) for each in (entry, asked)]
        if entry.columns[column] in {"int", "float"} and after.dtype.kind in "if":
            widths = np.fmin(*(column_widths(old, column, entry.keys, each) for each in declared))
            close = np.isclose(after, before, rtol=0, atol=widths, equal_nan=True)
            for row in np.flatnonzero(~close):
                yield _moved(f"{name}.{column} {labels[row]}", before[row], after[row], widths[row])
            continue
        flipped = np.flatnonzero(before != after)
        share = min(share_of_rows(column, each) for each in declared)
        if flipped.size > share * len(old):
            for row in flipped:
                yield f"{name}.{column} {labels[row]} was {before[row]}, and is now {after[row]}."


def _rows(table: pd.DataFrame, keys: list[str]) -> dict[str, int]:
    """Each row's position, by a label such as ``(layer=2, seed=0)``."""
    labels = (
        ", ".join(f"{key}={value}" for key, value in zip(keys, row, strict=True))
        for row in table[keys].itertuples(index=False)
    )
    return {f"({label})": position for position, label in enumerate(labels)} if keys else {"": 0}


def _moved(name: str, old: float, new: float, tolerance: float) -> str:
    return f"{name} was {old:.6g}, and is now {new:.6g} (tolerance {tolerance:.2g})."
