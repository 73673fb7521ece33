"""Cut a model's arguments into batches, on its device and in its precision."""

import inspect
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from paperlib.instrument.capture.nested import Path, children, leaves, map_leaves, rebuild
from paperlib.instrument.errors import AuditError


class Placement:
    """The device and the precisions of a model's weights."""

    def __init__(self, model: nn.Module) -> None:
        loose = (v for m in model.modules() for v in vars(m).values() if isinstance(v, Tensor))
        weights: list[Tensor] = [*model.parameters()] or [*model.buffers()] or [*loose]
        self.device = next((w.device for w in weights if not w.is_meta), None)
        dtypes = dict.fromkeys(w.dtype for w in weights)
        self._real = [dtype for dtype in dtypes if dtype.is_floating_point]
        self._complex = [dtype for dtype in dtypes if dtype.is_complex]

    def place(self, tensor: Tensor, *, gradients: bool) -> Tensor:
        real = tensor.dtype.is_floating_point
        known = self._real if real else self._complex if tensor.dtype.is_complex else []
        if known and tensor.dtype not in known:
            tensor = tensor.to(known[0])
        if self.device not in (None, tensor.device):
            tensor = tensor.to(self.device)
        return tensor.requires_grad_() if gradients and (real or tensor.is_complex()) else tensor


class Inputs:
    """Every array is cut along its first axis; flags and other plain values are passed whole."""

    def __init__(self, inputs: Any, model: nn.Module) -> None:
        self._placement = Placement(model)
        if isinstance(inputs, list):
            inputs = _from_list(inputs)
        self._tree = map_leaves(inputs, as_tensor)
        self.count = _count_samples(self._tree)

    @property
    def holds_text(self) -> bool:
        """Whether the samples are strings, which the model must itself bring to one length."""
        nodes = [self._tree, *(children(self._tree) or {}).values()]
        return any(
            isinstance(node, list) and len(node) == self.count and isinstance(node[0], str)
            for node in nodes
        )

    def batch(self, rows: np.ndarray, *, gradients: bool = False) -> Any:
        """Copies of the given rows, laid out as the inputs were, for the model to do with."""
        index = torch.from_numpy(np.ascontiguousarray(rows))

        def cut(node: Any) -> Any:
            if isinstance(node, Tensor):
                part = _rows_of(node, index) if node.ndim else node.clone()
                return self._placement.place(part, gradients=gradients)
            if isinstance(node, list) and len(node) == self.count:
                return [node[row] for row in rows]
            items = children(node)
            if items is None:
                return node
            return rebuild(node, {key: cut(child) for key, child in items.items()})

        return cut(self._tree)


def _rows_of(tensor: Tensor, index: Tensor) -> Tensor:
    if tensor.ndim == 1:  # PyTorch cannot select from a vector of its wider unsigned types
        return _rows_of(tensor[:, None], index).squeeze(1).clone()
    return tensor.index_select(0, index.to(tensor.device))


def call_with(model: nn.Module, batch: Any) -> Any:
    """A dict is keywords and a tuple is positional arguments; anything else is one argument."""
    keywords = batch if isinstance(batch, Mapping) else {}
    arguments = () if keywords is batch else batch if isinstance(batch, tuple) else (batch,)
    try:
        return model(*arguments, **keywords)
    except TypeError as error:
        signature = inspect.signature(model.forward)
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as misfit:
            raise AuditError(
                f"inputs does not fit the model's forward({', '.join(signature.parameters)}): "
                f"{misfit}. A tuple is passed as positional arguments and a dict as keywords. To "
                "pass either as one argument, give (inputs,). If a batch holds more than the model "
                "takes, such as labels, give `forward=lambda model, batch: model(batch[0])`."
            ) from error
        raise


def _from_list(items: list[Any]) -> Any:
    if items and all(isinstance(item, str) for item in items):
        return items
    if not all(map(_is_plain_row, items)):
        raise AuditError(
            "inputs is a list, which could hold samples or arguments. Stack samples into one "
            "tensor or give `collate` to join them, or give several arguments as a tuple."
        )
    try:
        return np.asarray(items)
    except ValueError as error:
        raise AuditError(
            "inputs has rows of unequal length. Pad them to one length, or give `collate`, a "
            "function that joins a list of them."
        ) from error


def _is_plain_row(item: Any) -> bool:
    if isinstance(item, Tensor | np.ndarray):
        return False
    return isinstance(item, Number | Sequence) or hasattr(item, "__array__")


def as_tensor(path: Path, leaf: Any) -> Any:
    if isinstance(leaf, Tensor):
        return leaf.detach()
    if isinstance(leaf, np.generic) or not hasattr(leaf, "__array__"):
        return leaf
    array = np.asarray(leaf)
    if array.dtype.kind in "OU":
        if array.ndim == 1 and all(isinstance(item, str) for item in array):
            return array.tolist()
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise AuditError(f"{_name(path)} mixes numbers with other values: {error}") from error
    if array.dtype.kind not in "biufc":
        raise AuditError(f"{_name(path)} holds {array.dtype}. Convert it to numbers first.")
    # PyTorch shares no memory that is read-only, reversed or of the other byte order.
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "W"])
    return torch.from_numpy(array.copy() if min(array.strides, default=0) < 0 else array)


def _count_samples(tree: Any) -> int:
    lengths = {
        _name(path): len(leaf)
        for path, leaf in leaves(tree)
        if isinstance(leaf, Tensor) and leaf.ndim
    }
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise AuditError(
            f"Every array in inputs needs one row per sample, but {found}. Pass an array that all "
            "samples share inside `forward=lambda model, batch: ...`. For graphs or other samples "
            "of unequal size, give a list of samples, and `collate` to join them."
        )
    if lengths:
        return next(iter(lengths.values()))
    for node in [tree, *(children(tree) or {}).values()]:
        if isinstance(node, list) and node:
            return len(node)
    raise AuditError(
        f"inputs holds no samples: got {type(tree).__name__}. Give a tensor or array whose first "
        "axis is samples, a tuple or dict of them, a Dataset, a DataLoader, or a list with "
        "`collate`."
    )


def _name(path: Path) -> str:
    return "inputs" + "".join(f"[{key!r}]" for key in path)
