"""Results as JSON files, with a format version."""

import json
import os
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from paperlib.instrument.errors import AuditError
from paperlib.instrument.estimate.effects import Reading
from paperlib.instrument.profile import Profile
from paperlib.instrument.result import Audit
from paperlib.instrument.scan import Scan

FORMAT_VERSION = 1

Result = Audit | Profile | Scan


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the whole file, or leave what was there."""
    content = {
        "format_version": FORMAT_VERSION,
        "kind": type(result).__name__,
        "versions": {name: version(name) for name in ("paperlib", "torch", "numpy")},
        "result": _plain(result),
    }
    target = Path(path).expanduser()
    if not target.parent.is_dir() or target.is_dir():
        raise AuditError(f"Cannot save to {target}. Name a file in a folder that exists.")
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        # JSON has no NaN, so it is written as text.
        partial.write_bytes(to_json(content, inf_nan_mode="strings", fallback=_plain))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Result:
    """Read a result that ``save`` wrote.

    Parameters
    ----------
    path : str or path
        The JSON file. Nothing in it is executed.

    Returns
    -------
    Audit, Profile or Scan
        As it was saved. A scan cannot ``confirm`` without its model.
    """
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
        if (found := content["format_version"]) <= FORMAT_VERSION:
            read: Any = {"Audit": _audit, "Profile": _profile, "Scan": _scan}[content["kind"]]
            return read(content["result"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise AuditError(
            f"{path} is damaged, or is not a saved result ({type(error).__name__}: {error}). Name "
            "a file that an audit's, a profile's or a scan's `save` wrote."
        ) from error
    raise AuditError(
        f"{path} has the newer format {found}, and this paperlib reads up to {FORMAT_VERSION}. "
        "Upgrade paperlib."
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("list")
    if isinstance(value, Reading | Profile | Scan):
        names = [field.name for field in fields(value) if not field.name.startswith("_")]
        return {name: _plain(getattr(value, name)) for name in names}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _fields(kind: type[Reading], saved: dict[str, Any]) -> dict[str, Any]:
    readers: dict[Any, Any] = {
        float: float,
        np.ndarray: _array,
        Reading: lambda control: Reading(**_fields(Reading, control)),
        tuple[float, float]: tuple,
        tuple[str, ...]: tuple,
    }
    return {
        field.name: readers.get(field.type, lambda value: value)(saved[field.name])
        for field in fields(kind)
    }


def _array(values: list[Any]) -> np.ndarray:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


def _audit(saved: dict[str, Any]) -> Audit:
    return Audit(**_fields(Audit, saved | {"options": _options(saved["options"])}))


def _options(saved: dict[str, Any]) -> dict[str, Any]:
    """An infinite threshold was written as text."""
    limits = {name: float(limit) for name, limit in saved.get("thresholds", {}).items()}
    return saved | ({"thresholds": limits} if limits else {})


def _profile(saved: dict[str, Any]) -> Profile:
    table = saved["table"]
    labelled = zip(table["depth"], table["readout"], map(_audit, saved["audits"]), strict=True)
    return Profile.of(list(labelled), complete=saved["complete"])


def _scan(saved: dict[str, Any]) -> Scan:
    table = pd.DataFrame(saved["table"]).astype({"position": "Int64", "transfer": float})
    return Scan(table, saved["samples"], _options(saved["options"]))
