"""Undo what passes leave behind in a model."""

import operator
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from paperlib.instrument.capture.torch_private import writes

_CONTAINERS = (dict, list, set, deque)


@contextmanager
def gradients_restored(model: nn.Module) -> Iterator[None]:
    """Set the weights' gradients aside, and put them back with each ``requires_grad``."""
    gradients = [(weight, weight.grad, weight.requires_grad) for weight in model.parameters()]
    for weight, _, _ in gradients:
        weight.grad = None
    try:
        yield
    finally:
        for weight, gradient, required in gradients:
            weight.grad = gradient
            if weight.requires_grad != required:
                weight.requires_grad_(required)


@contextmanager
def state_restored(model: nn.Module) -> Iterator[None]:
    """Put back attributes, hooks and buffers. Containers within containers are the caller's."""
    modules = list(model.modules())
    attributes = [vars(module) for module in modules]
    loose = [value for owned in attributes for value in owned.values()]
    containers = attributes + [value for value in loose if isinstance(value, _CONTAINERS)]
    contents = [(each, *(_held(each) if each else ((), ()))) for each in containers]
    # Weights are too large to copy, but an embedding with max_norm rescales its own as it runs.
    embeddings = (m for m in modules if isinstance(m, nn.Embedding | nn.EmbeddingBag))
    tensors = [
        *model.buffers(),
        *(value for value in loose if isinstance(value, Tensor)),
        *(embedding.weight for embedding in embeddings if embedding.max_norm is not None),
    ]
    copies = [(t, writes(t), t.detach().clone()) for t in tensors if not t.is_inference()]
    try:
        yield
    finally:
        for container, keys, values in contents:
            if container or values:
                _refill(container, keys, values)
        for tensor, version, before in copies:
            # Writing through .data leaves the version alone, so compare the values too.
            if writes(tensor) != version or not _equal(tensor, before):
                tensor.data = before if tensor.shape != before.shape else tensor.data.copy_(before)


def _held(container: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    if isinstance(container, dict):
        return tuple(container.keys()), tuple(container.values())
    return (), tuple(container)


def _refill(container: Any, keys: tuple[Any, ...], values: tuple[Any, ...]) -> None:
    now, before = sum(_held(container), ()), keys + values
    # A frozen dict, such as a model's config, can be cleared but not filled again.
    if len(now) == len(before) and all(map(operator.is_, now, before)):
        return
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(keys, values, strict=True):
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(values)


def _equal(tensor: Tensor, before: Tensor) -> bool:
    return tensor.is_meta or tensor.layout != torch.strided or torch.equal(tensor, before)
