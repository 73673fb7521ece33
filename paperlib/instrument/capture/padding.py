"""Refuse a site whose features take in padding.

A collate function or a tokeniser pads to a batch's longest sample, which the survey's small batch
seldom holds. So such features differ between that batch and the full ones.
"""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from paperlib.instrument.capture.datasets import Collated
from paperlib.instrument.capture.editing import full_pass
from paperlib.instrument.capture.nested import fetch
from paperlib.instrument.capture.place import Place
from paperlib.instrument.capture.runner import Runner
from paperlib.instrument.capture.samples import disagreement
from paperlib.instrument.capture.survey import Survey
from paperlib.instrument.errors import AuditError


def may_pad(runner: Runner) -> bool:
    """Whether batches may be padded apart, and no random draw would hide it."""
    inputs = runner.inputs
    return not runner.stochastic and (isinstance(inputs, Collated) or inputs.holds_text)


def check_padding(
    survey: Survey, place: Place, features: Tensor, of: np.ndarray | slice = slice(None)
) -> None:
    """``features`` come from full batches, and are those ``of`` the survey's first rows."""
    if place.every_call:
        return
    tensor = fetch(place.call.output, place.path)
    surveyed = place.layout.features(tensor, survey.first.rows).cpu()[of]
    if disagreement(surveyed, features.cpu(), tensor.dtype) > 1:
        raise AuditError(
            f"A sample's features at site {str(place.site)!r} change with the batch that it is "
            "in, as they do when they take in padding. Give Site a `position` that is never "
            "padding, or an `owner` that gives -1 to padding."
        )


def run_padding_check(survey: Survey, places: Sequence[Place]) -> None:
    """For a caller that keeps no features: run the full batches that hold the survey's rows."""
    runner, surveyed = survey.runner, survey.first.rows
    if not (places and may_pad(runner)):
        return

    def check(place: Place, _: int, tensor: Tensor) -> Tensor:
        features = place.layout.features(tensor, rows)[surveyed[inside] - at.start]
        check_padding(survey, place, features, inside)
        return tensor

    for at in runner.all_batches():
        rows = np.arange(at.start, at.stop)
        inside = np.flatnonzero(np.isin(surveyed, rows))
        if inside.size:
            full_pass(runner, places, rows, check)
