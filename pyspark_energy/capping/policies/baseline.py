"""Each device's uncapped time and draw, from uncapped runs alone, and which runs to believe."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pyspark_energy.capping.policies.history import UNCAPPED, Record, latest, low_median
from pyspark_energy.capping.policies.repeats import OUTLIER_SIGMAS, study_repeats

_REMEASURE_ROUNDS = 24
_RUNS_NEEDED = 2


@dataclass(frozen=True)
class Baseline:
    """One value for each device. NaN marks a device that has never run uncapped."""

    log_time: np.ndarray
    log_power: np.ndarray
    is_stable: np.ndarray
    """False where the next run must be uncapped, because these values are missing or in doubt."""
    current: np.ndarray
    """Rounds by devices: the runs that describe the device's present work."""
    log_ratio: np.ndarray
    """Rounds by devices: each run's time over the uncapped time, with drift taken out."""
    time_noise: float
    power_noise: float


def measure_baseline(record: Record) -> Baseline:
    """A single odd run is set aside. Two in a row mean that the work has changed."""
    ran = ~np.isnan(record.log_time)
    uncapped = record.cap_w == UNCAPPED
    repeats = study_repeats(record)
    steady = record.log_time - repeats.drift[:, None]
    recent = latest(steady, uncapped, 3)
    tolerance = OUTLIER_SIGMAS * repeats.time_noise
    level = low_median(recent)
    odd = uncapped & (np.abs(steady - level) > tolerance)

    current = ran & ~odd & ~_before_change(uncapped, odd)
    believed = current & uncapped
    log_time = _mean(steady, believed)
    log_power = _mean(record.log_power, believed & ~np.isnan(record.log_power))
    just_odd = np.abs(recent[0] - level) > tolerance
    just_surprised = latest(record.surprise | (repeats.jumped & ~uncapped), ran, 1)[0] == 1
    # A second run that was capped is recorded only if it bore out the first.
    vouched = (believed[:1] & (ran & ~uncapped)[1:2]).any(axis=0) if len(ran) > 1 else 0
    is_stable = (
        (believed.sum(axis=0) + vouched >= _RUNS_NEEDED)
        & believed[-_REMEASURE_ROUNDS:].any(axis=0)
        & ~np.isnan(log_power)
        & ~just_odd
        & ~just_surprised
    )
    return Baseline(
        # An oddly fast run may be the start of lighter work, so it lowers the target at once.
        log_time=np.where(just_odd, np.fmin(log_time, recent[0]), log_time),
        log_power=log_power,
        is_stable=is_stable,
        current=current,
        log_ratio=steady - log_time,
        time_noise=repeats.time_noise,
        power_noise=repeats.power_noise,
    )


def _before_change(uncapped: np.ndarray, odd: np.ndarray) -> np.ndarray:
    """Runs up to the first uncapped one at the present level, where an older level is seen."""
    rounds = np.arange(len(uncapped))[:, None]
    if not odd.any():
        return odd
    last_uncapped = np.maximum.accumulate(np.where(uncapped, rounds, -1), axis=0)
    last_odd = np.maximum.accumulate(np.where(odd, rounds, -1), axis=0)
    after_odd = (last_odd == last_uncapped) & (last_odd >= 0)
    second_odd = odd & np.vstack([np.zeros_like(odd[:1]), after_odd[:-1]])
    change = np.where(second_odd, rounds, -1).max(axis=0)
    return (change >= 0) & (last_uncapped <= change)


def _mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    count = mask.sum(axis=0)
    return np.where(mask, values, 0).sum(axis=0) / np.where(count, count, np.nan)
