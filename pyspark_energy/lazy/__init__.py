"""Lazy processing: buffer records, then run a compiled kernel over them on a CPU or a GPU.

The core takes and gives Arrow batches and needs no Spark. Each name is imported on first use.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_HOMES = {
    "RecordKernel": "record_kernel",
    "resident_partitions": "resident_frames",
    "Scan": "scanning",
    "TextBlock": "scanning",
    "scan": "scanning",
    "Timings": "timings",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
