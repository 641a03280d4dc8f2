"""The carbon intensity of electricity: a constant, a named region or an hourly series."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class GridIntensity:
    description: str
    g_per_kwh: float

    def mean_g_per_kwh(self, edges_ms: ArrayLike) -> NDArray[np.float64]:
        """The mean between each pair of neighbouring times. NaN where it is unknown."""
        return np.full(np.size(edges_ms) - 1, self.g_per_kwh)
