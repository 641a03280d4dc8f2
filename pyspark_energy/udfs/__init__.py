"""Ready-made UDFs and estimators, and `lazy_udf` for writing your own.

Each name is imported on first use, so this package loads without PySpark. No module here may
share its name with an export: importing the module would replace the export.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

_HOMES = {
    "KMeans": "kmeans",
    "KMeansModel": "kmeans",
    "black_scholes": "option_pricing",
    "frame_udf": "frame_function",
    "grep": "matching",
    "lazy_udf": "lazy_function",
    "matmul": "matrices.product",
    "map_frames": "frame_function",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
