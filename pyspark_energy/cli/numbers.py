"""Argument types for numbers that must lie in a range."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import TypeVar

_Number = TypeVar("_Number", int, float)


def number_in(low: float, high: float) -> Callable[[str], float]:
    return _checked(float, "a number", low, high)


def whole_number_in(low: int, high: int) -> Callable[[str], int]:
    return _checked(int, "a whole number", low, high)


def _checked(
    parse: Callable[[str], _Number], kind: str, low: float, high: float
) -> Callable[[str], _Number]:
    def convert(text: str) -> _Number:
        try:
            if low <= (value := parse(text)) <= high:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} should be {kind} from {low:g} to {high:g}")

    return convert
