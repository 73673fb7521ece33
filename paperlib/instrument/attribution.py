"""Estimate the pattern patch's effect at every position of many sites, from gradients.

This is attribution patching with integrated gradients (Hanna, Pezzelle and Belinkov 2024). Plain
gradients saturate, so they are averaged along the path of the earliest site's edit.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from paperlib.instrument.capture.editing import full_pass
from paperlib.instrument.capture.layout import changing_shape, not_finite
from paperlib.instrument.capture.place import Place
from paperlib.instrument.capture.runner import Runner
from paperlib.instrument.errors import AuditError
from paperlib.instrument.estimate.blocks import BLOCKS
from paperlib.instrument.estimate.design import Design
from paperlib.instrument.estimate.effects import Total
from paperlib.instrument.estimate.slopes import quotient
from paperlib.instrument.patches.edit import BlockEdits, Edit

STEPS = 4
# In units of transfer.
_LARGEST_MISFIT = 0.2
_NO_GRADIENT = (
    "No gradient flows from the readout to the sites. Write the readout in PyTorch, without "
    "detach, argmax or NumPy, or use paperlib.profile, which needs no gradients."
)


def sum_patterns(
    runner: Runner, places: Sequence[Place], design: Design
) -> tuple[list[Tensor], np.ndarray]:
    """Each site's patterns (blocks × k, positions, features), and the clean readouts.

    A pattern is a weighted sum over samples, so no sample's activations are kept.
    """
    weights = np.zeros((BLOCKS, design.scores.shape[1], runner.count))
    for block, own in enumerate(weights):
        rows = design.fitting(block)
        own[:, design.with_counterfactuals(rows)] = design.pattern_weights(rows)
    flat = torch.from_numpy(weights).flatten(0, 1)
    sums: dict[Place, Tensor] = {}
    everyone, clean = np.arange(runner.count), np.empty((runner.count, runner.width))

    def add(place: Place, _: int, tensor: Tensor) -> Tensor:
        rows, pooled = everyone[at], place.site.owner is not None
        part = (
            place.layout.features(tensor, rows)[:, None]
            if pooled
            else _by_position(place, tensor, rows)
        )
        terms[place].append(torch.tensordot(flat[:, at], part.cpu().double(), dims=1))
        return tensor

    for at in runner.all_batches():
        terms: dict[Place, list[Tensor]] = {place: [] for place in places}
        clean[at] = runner.read(full_pass(runner, places, everyone[at], add), everyone[at]).T
        for place, calls in terms.items():
            for term in calls:
                if sums.setdefault(place, torch.zeros_like(term)).shape != term.shape:
                    raise changing_shape(place.site)
                sums[place] += term / len(calls)
    runner.check_finite(clean.T, "of the unedited model", "Check the inputs.")
    for place in places:
        if not sums[place].isfinite().all():
            raise not_finite(place.site)
    return [sums[place] for place in places], clean


def estimate_transfers(
    runner: Runner,
    places: Sequence[Place],
    patterns: Sequence[Tensor],
    design: Design,
    total: Total,
    *,
    path: np.ndarray | None = None,
) -> list[np.ndarray]:
    """For each site, the transfer at each position. ``places[0]`` must run first.

    ``path`` holds the shares of the edit at which gradients are taken, as (steps, pairs).
    """
    path = _staggered(len(design.pairs.target)) if path is None else path
    edit = Edit(design.scores.__getitem__, np.empty((design.scores.shape[1], 0)))
    blocks = [design.with_counterfactuals(rows) for rows in design.blocks]
    amounts = design.pairs.difference(BlockEdits.join(blocks, [edit] * BLOCKS).amounts)
    carried = [np.zeros((len(path), pattern.shape[1])) for pattern in patterns]
    heights = np.zeros(len(path))
    reached: set[Place] = set()
    runner.model.requires_grad_(False)  # the runner restores it
    for step, shares in enumerate(torch.from_numpy(path)):
        for batch in runner.batches_for(design.pairs.target):
            own, weights = (
                batch.filled(torch.tensor(x[batch.at])) for x in (amounts, total.weights)
            )
            shift = torch.tensordot(batch.filled(shares[batch.at, None]) * own, patterns[0], dims=1)
            height, gradients = _differentiate(runner, places, batch.rows, shift, weights)
            heights[step] += height
            reached.update(gradients)
            for sums, place, pattern in zip(carried, places, patterns, strict=True):
                if place in gradients:
                    along = torch.tensordot(own.T.to(gradients[place]), gradients[place], dims=1)
                    sums[step] += (along * pattern).sum(dim=(0, 2)).numpy()
    if not all(np.isfinite(sums).all() for sums in carried):
        raise AuditError(
            "The gradients are not finite (NaN or infinite) along the edit. Clamp the readout's "
            "argument, or use paperlib.profile, which needs no gradients."
        )
    if missed := [place.site.name for place in places if place not in reached]:
        warnings.warn(
            f"No gradient reaches {', '.join(map(repr, dict.fromkeys(missed)))}, so the scan reads "
            "0 there. Either the readout does not depend on them, or no_grad or detach cuts the "
            "path. paperlib.profile needs no gradients.",
            RuntimeWarning,
            stacklevel=3,
        )
    # Along the path both the readout and its slope are known, so each can check the other.
    misfit = heights[-1] - heights[0] - np.trapezoid(carried[0].sum(axis=1), path[:, 0])
    if abs(share := quotient(misfit, total.possible)) > _LARGEST_MISFIT:
        warnings.warn(
            f"The gradients miss the edit's effect at site {places[0].site.name!r} by {share:.2f} "
            "in transfer: a later step is not differentiable, or is very steep. Trust only what "
            "`confirm` or paperlib.profile measures.",
            RuntimeWarning,
            stacklevel=3,
        )
    return [sums.mean(axis=0) * quotient(1, total.possible) for sums in carried]


def _staggered(pairs: int) -> np.ndarray:
    """Even steps around ⅛, ⅜, ⅝ and ⅞, set off by another amount for each pair.

    A model that flips its answer half-way could do so between two fixed steps, unseen. Multiples of
    the golden ratio cover the path evenly over any run of pairs.
    """
    offsets = (0.5 + np.arange(pairs) * (5**0.5 - 1) / 2) % 1
    return (np.arange(STEPS)[:, None] + offsets) / STEPS


def _differentiate(
    runner: Runner, places: Sequence[Place], rows: np.ndarray, shift: Tensor, weights: Tensor
) -> tuple[float, dict[Place, Tensor]]:
    """The weighted readout with the first site shifted, and its gradient wherever it has one."""
    zeros: dict[Place, Tensor] = {}

    def tap(place: Place, _: int, tensor: Tensor) -> Tensor:
        if place is places[0]:
            part = place.layout.part(tensor, rows)
            moved = shift.to(part) if place.site.owner else shift.to(part).reshape(part.shape)
            tensor = place.layout.swapped(tensor, rows, part + moved)
        # The gradient of an added zero survives later work in place, and cuts no graph. All of
        # a site's calls share one, which sums their gradients.
        if place not in zeros:
            zeros[place] = torch.zeros_like(tensor, requires_grad=True)
        return tensor + zeros[place]

    with torch.enable_grad():
        output = full_pass(runner, places, rows, tap)
        try:
            value = runner.call_readout("readout", output, rows)
        except RuntimeError as error:
            if "grad" not in str(error):
                raise
            raise AuditError(_NO_GRADIENT) from error
        if not isinstance(value, Tensor) or not value.requires_grad:
            raise AuditError(_NO_GRADIENT)
        wide = value.to(torch.promote_types(value.dtype, torch.float32)).reshape(weights.shape)
        height = (wide * weights.to(wide)).sum()
    gradients = torch.autograd.grad(height, [zeros[p] for p in places], allow_unused=True)
    parts = {
        place: _by_position(place, gradient, rows).cpu()
        for place, gradient in zip(places, gradients, strict=True)
        if gradient is not None
    }
    return float(height.detach()), {
        place: part.to(torch.promote_types(part.dtype, torch.float32))
        for place, part in parts.items()
    }


def _by_position(place: Place, tensor: Tensor, rows: np.ndarray) -> Tensor:
    part = place.layout.part(tensor, rows)
    if place.site.owner:  # a sample's rows are one cell
        return part.sum(dim=1, keepdim=True)
    return part.reshape(len(rows), -1, part.shape[-1] if part.ndim > 1 else 1)
