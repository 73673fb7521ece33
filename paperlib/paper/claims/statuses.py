"""The status that each claim earns from a chapter's cited values."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from paperlib.paper.claims import wording
from paperlib.paper.claims.claim import SLOT, Claim
from paperlib.paper.claims.rules import Rule, UnknownValueError, look_up
from paperlib.paper.errors import PaperError
from paperlib.paper.records.manifest import ClaimEntry, Manifest
from paperlib.paper.records.values import Value

NO_VERDICT = "no verdict"
NOT_RUN = "not run"
# By whether none, some or all of a claim's parts hold.
_STATUSES = ("differs", "partly reproduced", "reproduced")
_STAND_IN_STATUSES = ("stand-in differs", "stand-in partly agrees", "stand-in agrees")
STATUSES = (*reversed(_STATUSES), *reversed(_STAND_IN_STATUSES), NO_VERDICT, NOT_RUN)


@dataclass(frozen=True)
class Judgement:
    """A claim's status, and the reasons for it.

    Attributes
    ----------
    parts
        Whether each part holds.
    reasons
        For each part, the comparisons that decide it, with their numbers.
    void_reasons
        Why the test allows no verdict, if it does not.
    spans
        For each rule that has any, the values whose interval spans its limit.
    may_become
        The other statuses that values within their tolerances could give.
    fitted
        The judgement under the fitted reading, if the claim has one.
    """

    claim: Claim
    status: str
    ours: str
    stand_in: str | None = None
    beside: str = ""
    parts: Mapping[str, bool] = field(default_factory=dict)
    void: bool = False
    borderline: bool = False
    literal_status: str | None = None
    reasons: Mapping[str, str] = field(default_factory=dict)
    void_reasons: tuple[str, ...] = ()
    spans: Mapping[str, str] = field(default_factory=dict)
    may_become: tuple[str, ...] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    fitted: "Judgement | None" = None

    def row(self) -> dict[str, object]:
        stated = self.claim.model_dump(include={"id", "chapter", "says", "paper"})
        found = ("ours", "status", "stand_in", "parts", "void", "borderline", "literal_status")
        explained = ("reasons", "void_reasons", "spans")
        under_fit = ("status", "ours", "parts", "borderline")
        return (
            stated
            | {name: getattr(self, name) for name in found + explained}
            | {f"fitted_{name}": getattr(self.fitted, name, None) for name in under_fit}
            | {"amended": self.claim.amended or None}
        )

    def entry(self) -> ClaimEntry:
        return ClaimEntry(
            status=self.status,
            borderline=self.borderline,
            stand_in=self.stand_in,
            rules=[" ".join(rule.split()) for rule in self.claim.rules()],
            limits=dict(self.limits),
            fitted=self.fitted.entry() if self.fitted else None,
        )


class Claims(BaseModel):
    """The whole of ``claims.yml``."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    limits: dict[str, float] = {}
    fitted_names: dict[str, str] = {"probe": "fitted"}
    claims: list[Claim] = []

    @classmethod
    def read(cls, path: Path) -> "Claims":
        try:
            return cls.model_validate(yaml.safe_load(path.read_bytes()) or {})
        except (OSError, yaml.YAMLError, ValidationError) as error:
            raise PaperError(f"Cannot read the claims in {path}: {error}") from None

    def limit_values(self) -> dict[str, Value]:
        return {name: Value(value=limit, format="g") for name, limit in self.limits.items()}

    def judge(
        self, chapter: str, values: Mapping[str, Value], stand_in: Mapping[str, str | None]
    ) -> list[Judgement]:
        """Judge a chapter's claims. ``stand_in`` names a claim's subject, or lifts the label."""
        known = self.limit_values() | dict(values)
        return [
            self._under_each_reading(claim, known, stand_in.get(claim.id, claim.stand_in))
            for claim in self.claims
            if claim.chapter == chapter
        ]

    def judge_recorded(self, manifest: Manifest) -> list[Judgement]:
        subjects = {name: entry.stand_in for name, entry in manifest.claims.items()}
        return self.judge(manifest.chapter, manifest.values, subjects)

    def reread(self, manifest: Manifest) -> Manifest:
        """The manifest in today's words: format 1 gave a void test a verdict."""
        if manifest.binds:
            return manifest
        void = {each.claim.id for each in self.judge_recorded(manifest) if each.void}
        reworded = {
            name: entry.model_copy(update={"status": NO_VERDICT})
            for name, entry in manifest.claims.items()
            if name in void
        }
        return manifest.model_copy(update={"claims": manifest.claims | reworded})

    def _under_each_reading(
        self, claim: Claim, values: Mapping[str, Value], stand_in: str | None
    ) -> Judgement:
        def under(reading: Claim, known: Mapping[str, Value]) -> Judgement:
            try:
                return _judge(reading, known, stand_in, self.limits)
            except UnknownValueError as error:
                return Judgement(reading, NOT_RUN, str(error).strip(), stand_in)

        printed, literal = under(claim, values), under(claim, _read_literally(values))
        return replace(
            printed,
            literal_status=literal.status if literal.status != printed.status else None,
            fitted=under(claim.as_fitted(self.fitted_names), values) if claim.fitted else None,
        )


def _judge(
    claim: Claim, values: Mapping[str, Value], stand_in: str | None, limits: Mapping[str, float]
) -> Judgement:
    parts = {says: Rule(rule, values) for says, rule in claim.parts.items()}
    # What must hold for the test to count, by what it means if it does not.
    guards = {"A control fails": Rule(claim.controls, values)}
    guards |= {reason: Rule(f"not ({rule})", values) for reason, rule in claim.void_if.items()}
    failed = {says: rule for says, rule in guards.items() if rule.unmeasured() or not rule.holds()}
    failed |= {says: rule for says, rule in parts.items() if rule.unmeasured() and not rule.holds()}
    held = {says: rule.holds() for says, rule in parts.items()}
    statuses = _STAND_IN_STATUSES if stand_in else _STATUSES
    status = NO_VERDICT if failed else statuses[any(held.values()) + all(held.values())]

    possible = {NO_VERDICT} if any(rule.borderline() for rule in guards.values()) else set()
    if all(rule.borderline() for rule in failed.values()):
        answers = [{held[says], held[says] ^ rule.borderline()} for says, rule in parts.items()]
        possible |= {statuses[any(each) + all(each)] for each in itertools.product(*answers)}
    may_become = tuple(each for each in STATUSES if each in possible - {status})

    rules = {"The controls": guards.pop("A control fails"), **guards, **parts}
    named = {name for rule in rules.values() for name in rule.values}
    return Judgement(
        claim,
        status,
        _fill(claim.ours, values),
        stand_in,
        _fill(claim.beside, values),
        parts=held,
        void=bool(failed),
        borderline=bool(may_become),
        reasons={says: wording.reasons(rule) for says, rule in parts.items()},
        void_reasons=tuple(f"{says}: {wording.reasons(rule)}" for says, rule in failed.items()),
        spans={
            says: "; ".join(found) for says, rule in rules.items() if (found := wording.spans(rule))
        },
        may_become=may_become,
        limits={name: limit for name, limit in limits.items() if name in named},
    )


def _read_literally(values: Mapping[str, Value]) -> dict[str, Value]:
    """The values, with each of the probe patch's replaced by its twin from the literal reading."""
    return {
        name: values.get(re.sub(r"\bprobe\b", "literal", name), value)
        for name, value in values.items()
    }


def _fill(template: str, values: Mapping[str, Value]) -> str:
    return SLOT.sub(lambda slot: look_up(slot[1], values).text(interval=bool(slot[2])), template)
