"""The report's part on power capping, as plain data."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class CappedDevice(Struct, kw_only=True, frozen=True):
    """The caps that the controller asked of one package or GPU.

    `limit_w` is its mean limit in equal steps of the accounted time, `max_w` standing for no cap.
    """

    host: str
    device: str
    max_w: float
    lowest_w: float
    mean_w: float
    capped_ms: int
    limit_w: list[float]


class Saving(Struct, kw_only=True, frozen=True):
    """The run without caps never happened, so this is an estimate, with its 80% range."""

    joules: float
    low_j: float
    high_j: float
    source: Literal["modelled"] = "modelled"
    stages: int
    """How many capped stages it covers."""


class Capping(Struct, kw_only=True, frozen=True):
    """In a dry run, the caps are those that would have been set.

    `saving` and `delay_ms` are None where nothing supports an estimate, as under a power budget.
    """

    mode: str
    policy: str
    emulated: bool
    capped_stages: int
    saving: Saving | None
    delay_ms: float | None
    last_reason: str | None
    devices: list[CappedDevice]
