"""Whether a notebook, its record and its claims belong together."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from paperlib.paper.claims.claim import Claim
from paperlib.paper.claims.statuses import NOT_RUN, Judgement
from paperlib.paper.errors import PaperError, RecordError, suggestion
from paperlib.paper.notebook.parameters import HOW_TO_RUN
from paperlib.paper.records.manifest import Manifest


def measuring(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that decide what is measured, as the manifest holds them."""
    kept = {name: value for name, value in parameters.items() if name not in HOW_TO_RUN}
    return to_jsonable_python(kept, fallback=repr)


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name} is {after.get(name, 'gone')!r}, not {before.get(name, 'absent')!r}"
        for name in {**before, **after}
        if name not in before or name not in after or before[name] != after[name]
    )


def check_record(manifest: Manifest, defaults: Mapping[str, Any], *, must_bind: bool) -> None:
    """Refuse a record of other defaults, or one too old to hold the notebook's tolerances."""
    name = manifest.chapter
    if drifted := changes(manifest.parameters, defaults):
        raise RecordError(
            f"The notebook's defaults differ from its record ({drifted}). Restore them and "
            f"pass other values with -p, or run `paperlib record {name}`."
        )
    if must_bind and not manifest.binds:
        raise RecordError(
            f"The record of {name} has format 1, and so not the notebook's tolerances. "
            f"Run `paperlib record {name}`."
        )


def check_entries(claims: Sequence[Claim]) -> None:
    """Refuse a claim that a record could not hold to account."""
    ids = [claim.id for claim in claims]
    for claim in claims:
        if ids.count(claim.id) > 1:
            raise PaperError(f"claims.yml has two claims with the id {claim.id}. Rename one.")
        if not claim.parts:
            raise PaperError(f"Claim {claim.id} has no rule. Give it at least one under `parts`.")


def check_claims(judgements: Iterable[Judgement], tables: Collection[str]) -> None:
    """Refuse a claim that misses a value or a table."""
    for judgement in judgements:
        claim = judgement.claim
        for each in judgement, judgement.fitted:
            if each and each.status == NOT_RUN:
                raise PaperError(f"Claim {claim.id} cannot be judged. {each.ours}")
        for table in claim.data:
            if table not in tables:
                hint = suggestion(table, tables)
                raise PaperError(f"Claim {claim.id} names no table: {table!r}. {hint}")
