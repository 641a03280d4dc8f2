"""Phadoop's policy, as the baseline.

The target is the time of the last round's slowest device, whatever made it slow. Each device
scales its own last time by the inspection runs' table and takes the lowest inspected cap that
meets the target. As in the thesis, it has no margin, no slowdown budget and no test that energy
falls, and it can chase its own slowdown to the lowest cap.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pyspark_energy.capping.policies.facts import Device, Forecast, Plan
from pyspark_energy.capping.policies.history import UNCAPPED, History, latest, low_median
from pyspark_energy.capping.profile import KnownCurve

# The thesis has no error bars. This one serves only the estimate of what was saved.
_NOMINAL_DOUBT = 0.02


def plan(devices: Sequence[Device], history: History, known: Sequence[KnownCurve]) -> Plan:
    if not len(history):
        return Plan.uncapped(len(devices), "measuring")
    record = history.of(devices)
    last_s = np.exp(record.log_time[-1]) * [device.work for device in devices]
    if np.isnan(last_s).all():
        return Plan.uncapped(len(devices), "measuring")
    target_s = float(np.nanmax(last_s))
    metered = (record.cap_w == UNCAPPED) & ~np.isnan(record.log_power)
    seen_w = np.exp(low_median(latest(record.log_power, metered, 3)))
    inspected = [curve for curve in known if curve.shape is None]

    caps_w: list[float | None] = [None] * len(devices)
    forecasts: list[Forecast | None] = [None] * len(devices)
    for place, device in enumerate(devices):
        curve = next((curve for curve in inspected if curve.describes(device)), None)
        if curve is None:
            continue
        ratios = {p.cap_w: p.time_ratio for p in curve.points if p.cap_w >= device.limits.min_w}
        uncapped_s = float(last_s[place] / ratios.get(record.cap_w[-1, place], 1.0))
        in_time = [cap for cap, ratio in ratios.items() if uncapped_s * ratio <= target_s + 1e-9]
        cap_w = min(in_time, default=None)
        if cap_w is not None:
            caps_w[place] = cap_w
            power_w = next(point.power_w for point in curve.points if point.cap_w == cap_w)
            # A job's own draw is lower than the inspection runs', which would pass for a saving.
            draw_w = float(seen_w[place]) if seen_w[place] > 0 else curve.uncapped_w
            forecasts[place] = Forecast(
                uncapped_s, draw_w, power_w, ratios[cap_w], _NOMINAL_DOUBT, _NOMINAL_DOUBT
            )
    return Plan(caps_w, forecasts, "the slowest device's last time", target_s)
