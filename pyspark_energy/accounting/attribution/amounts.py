"""Energy as a short vector, so that its source, range and carbon follow it through every split."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

Amounts = Floats
"""Its first axis has the five rows below. Any second axis is of intervals, tasks or stages."""

MEASURED, MODELLED, LOW, HIGH, CARBON = ROWS = range(5)
"""Joules from meters; joules from a model, and the ends of their range; joules times g/kWh."""


def nothing(*shape: int) -> Amounts:
    return np.zeros((len(ROWS), *shape))


def measured(joules: Floats) -> Amounts:
    amounts = nothing(len(joules))
    amounts[MEASURED] = joules
    return amounts


def modelled(joules: Floats, low: Floats, high: Floats) -> Amounts:
    amounts = nothing(len(joules))
    amounts[MODELLED], amounts[LOW], amounts[HIGH] = joules, low, high
    return amounts


def joules(amounts: Amounts) -> Floats:
    return amounts[MEASURED] + amounts[MODELLED]


def ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    """`above / below`, and 0 where there is nothing to divide by."""
    return above * np.divide(1.0, below, out=np.zeros(np.shape(below)), where=below > 1e-9)
