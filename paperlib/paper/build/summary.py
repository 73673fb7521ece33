"""The few lines that say how a rerun stands to the record."""

import re
import textwrap
from collections.abc import Iterator, Mapping

from paperlib.paper.claims.rules import Rule
from paperlib.paper.errors import PaperError
from paperlib.paper.records.manifest import Manifest
from paperlib.paper.records.terms import under_each_reading
from paperlib.paper.records.values import Value, write_parameter

_MOST_LISTED = 4
_FINDING = re.compile(r"^([`:]{3,})\{finding\} (.+?)\n(.*?)^\1", flags=re.M | re.S)


def changed_parameters(recorded: Manifest, run: Manifest) -> str:
    changes = [
        f"{name} is {write_parameter(value)}, not {write_parameter(recorded.parameters.get(name))}"
        for name, value in run.parameters.items()
        if value != recorded.parameters.get(name)
    ]
    return f"Changed: {'; '.join(changes) or 'nothing'}."


def conclusions(
    prose: str, recorded: Mapping[str, Value], run: Mapping[str, Value]
) -> Iterator[str]:
    """Which of the findings that the page states under the record hold under the run."""
    stated = [(rule, text) for _, rule, text in _FINDING.findall(prose) if _holds(rule, recorded)]
    lost = [text for rule, text in stated if not _holds(rule, run)]
    if stated:
        yield f"Conclusions: {len(stated) - len(lost)} of the page's {len(stated)} still hold."
    yield from _listed([f"withheld: {_opening(text)}" for text in lost])


def claims(recorded: Manifest, run: Manifest) -> Iterator[str]:
    statuses = list(under_each_reading(recorded.claims, run.claims))
    changes = [
        f"claim {name} was '{old.status}', and is now '{new.status}'"
        for name, old, new in statuses
        if old.status != new.status
    ]
    if statuses:
        yield f"Claims: {len(statuses) - len(changes)} of {len(statuses)} statuses are unchanged."
    yield from _listed(changes)


def values(recorded: Manifest, run: Manifest, prose: str) -> Iterator[str]:
    """The values that moved, with those that the page cites first at the top."""
    cited = re.findall(rf"\{{result\}}`{re.escape(run.chapter)}\.([\w.]+)", prose)
    shared = [name for name in dict.fromkeys([*cited, *run.values]) if name in run.values]
    shared = [name for name in shared if name in recorded.values]
    moved = [name for name in shared if not _agrees(recorded.values[name], run.values[name])]
    new = len(run.values) - len(shared)
    yield (
        f"Values: {len(shared) - len(moved)} of {len(shared)} lie within the record's interval "
        f"or tolerance{f', and {new} are new' if new else ''}."
    )
    yield from _listed(
        [
            f"{name} was {recorded.values[name].text(interval=True)}, "
            f"and is now {run.values[name].text(interval=True)}"
            for name in moved
        ]
    )


def _holds(rule: str, values: Mapping[str, Value]) -> bool:
    try:
        return Rule(rule, values).holds()
    except PaperError:
        return False


def _agrees(old: Value, new: Value) -> bool:
    if not (isinstance(old.value, int | float) and isinstance(new.value, int | float)):
        return old.value == new.value
    low, high = old.interval or (old.value, old.value)
    return low <= new.value <= high or abs(new.value - old.value) <= old.tolerance


def _opening(finding: str) -> str:
    words = re.sub(r"\{[\w:]+\}`[^`]*`", "…", finding).replace("*", "")
    return f'"{textwrap.shorten(words, 80, placeholder=" …")}"'


def _listed(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        yield f"  and {len(lines) - _MOST_LISTED} more"
