"""Learn the cap–time and cap–power curves of devices that are alike and do like work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyspark_energy.capping.policies import regression
from pyspark_energy.capping.policies.baseline import Baseline
from pyspark_energy.capping.policies.facts import Device
from pyspark_energy.capping.policies.history import UNCAPPED, Record
from pyspark_energy.capping.policies.ladder import rungs
from pyspark_energy.capping.policies.regression import Estimate
from pyspark_energy.capping.profile import KnownCurve, Point

_ALIKE_DRAW = 1.25
_OWN_DEPARTURE = 0.15
_EARLIER_RUN_DEPARTURE = 0.25
# In log time: a cap that tests a calibration, the share by which it may be off, and its own error.
_TELLING, _ROUGHLY, _CALIBRATION_DOUBT = 0.1, 0.05, 0.004


@dataclass(frozen=True)
class Cohort:
    """Devices of one model and about one draw. Column 0 of every array is "uncapped"."""

    members: np.ndarray
    """Their places among the round's devices."""
    draw_w: float
    caps_w: np.ndarray
    time: Estimate
    power: Estimate
    runs: np.ndarray
    """How many runs at each rung went as forecast, those of an earlier application included."""
    barred: np.ndarray
    """Members by rungs: True at and below a cap where the device fell off a cliff."""


def learn_cohorts(
    devices: Sequence[Device], record: Record, baseline: Baseline, known: Sequence[KnownCurve]
) -> Iterator[Cohort]:
    for members in _alike(devices, baseline.log_power):
        first = devices[members[0]]
        draw_w = float(np.exp(baseline.log_power[members].mean()))
        idle_w = float(np.mean([devices[m].idle_or_assumed_w(draw_w) for m in members]))
        ladder = rungs(first.limits, draw_w, idle_w)
        if len(ladder):
            fits = [c for c in known if c.describes(first) and _near(c.uncapped_w, draw_w)]
            cohort = _learn(members, draw_w, ladder, record, baseline, next(iter(fits), None))
            calibrated = next((curve for curve in fits if curve.shape is None), None)
            yield _trusting(calibrated, cohort, record, baseline) if calibrated else cohort


def summarise(cohort: Cohort, device: Device, shape: str | None) -> KnownCurve | None:
    """What a later application can start from, or None if no cap was ever tried."""
    time_ratio = np.exp(cohort.time.mean.mean(axis=0))
    power_w = cohort.draw_w * np.exp(cohort.power.mean.mean(axis=0))
    points = tuple(
        Point(float(cohort.caps_w[k]), float(time_ratio[k]), float(power_w[k]), int(cohort.runs[k]))
        for k in np.flatnonzero(cohort.runs[1:]) + 1
    )
    cliff = cohort.caps_w[cohort.barred.all(axis=0)]
    if not points and not len(cliff):
        return None
    return KnownCurve(
        model=device.model,
        min_w=device.limits.min_w,
        max_w=device.limits.max_w,
        uncapped_w=cohort.draw_w,
        points=points,
        shape=shape,
        cliff_w=float(cliff[0]) if len(cliff) else None,
    )


def _near(one_w: float, other_w: float) -> bool:
    return max(one_w, other_w) <= _ALIKE_DRAW * min(one_w, other_w)


def _alike(devices: Sequence[Device], log_power: np.ndarray) -> Iterator[np.ndarray]:
    by_model = defaultdict(list)
    for place in np.flatnonzero(~np.isnan(log_power)).tolist():
        by_model[devices[place].model, devices[place].limits].append(place)
    for places in by_model.values():
        left = np.array(places)
        while len(left):
            middle = np.sort(log_power[left])[len(left) // 2]
            near = np.abs(log_power[left] - middle) <= np.log(_ALIKE_DRAW) / 2
            yield left[near]
            left = left[~near]


def _learn(
    members: np.ndarray,
    draw_w: float,
    ladder: np.ndarray,
    record: Record,
    baseline: Baseline,
    earlier: KnownCurve | None,
) -> Cohort:
    caps_w = np.append(UNCAPPED, ladder)
    observed_w = record.cap_w[:, members]
    rung = np.minimum(np.searchsorted(-caps_w, -observed_w), len(ladder))
    on_ladder = (caps_w[rung] == observed_w) & baseline.current[:, members]
    cell = np.arange(len(members)) * len(caps_w) + rung

    def total(mask: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        weights = None if values is None else values[mask]
        sums = np.bincount(cell[mask], weights, len(members) * len(caps_w))
        return sums.reshape(len(members), -1)

    surprise = record.surprise[:, members]
    log_time = baseline.log_ratio[:, members]
    log_power = record.log_power[:, members] - baseline.log_power[members]
    timed = on_ladder & ~surprise
    metered = timed & ~np.isnan(log_power)
    counts, surprises = total(timed), total(on_ladder & surprise)
    surprises += caps_w == record.old_cliff_w[members, None]
    prior_counts, prior_time, prior_power = _on_rungs(earlier, ladder)

    depths = np.log(draw_w / ladder)
    departures = np.append(np.full(len(members), _OWN_DEPARTURE), _EARLIER_RUN_DEPARTURE)

    def estimate(
        prior: regression.Prior, mask: np.ndarray, logs: np.ndarray, old: np.ndarray, noise: float
    ) -> Estimate:
        seen = total(mask)
        means = np.vstack([total(mask, logs) / np.maximum(seen, 1), old])
        weights = np.vstack([seen, prior_counts])
        found = regression.regress(prior.at(depths), weights, means, noise, departures)
        return Estimate(found.mean[:-1], found.doubt[:-1])

    barred = _barred(surprises, counts) | _barred(surprises.sum(axis=0), counts.sum(axis=0))
    if earlier is not None:
        barred |= caps_w <= earlier.highest_unsafe_w()
    return Cohort(
        members=members,
        draw_w=draw_w,
        caps_w=caps_w,
        time=estimate(regression.TIME, timed, log_time, prior_time, baseline.time_noise),
        power=estimate(regression.POWER, metered, log_power, prior_power, baseline.power_noise),
        runs=counts.sum(axis=0) + prior_counts,
        barred=barred,
    )


def _trusting(curve: KnownCurve, cohort: Cohort, record: Record, baseline: Baseline) -> Cohort:
    """Take a calibration's times as they are, while the job's own runs agree with them.

    Noise hides whether a mild cap costs the slowest device 0% or 2%. But under the deep caps of
    those with slack, other work than the calibration's soon shows.
    """
    counts, expected, _ = _on_rungs(curve, cohort.caps_w[1:])
    caps_w, current = record.cap_w[:, cohort.members], baseline.current[:, cohort.members]
    capped = current & (caps_w < UNCAPPED)
    wanted = np.interp(np.where(capped, caps_w, 0), cohort.caps_w[:0:-1], expected[:0:-1]) * capped
    if not counts.any() or not (wanted > _TELLING).any():
        return cohort
    runs, uncapped = np.maximum([capped.sum(axis=0), (current & ~capped).sum(axis=0)], 1)
    misses = np.where(capped, baseline.log_ratio[:, cohort.members] - wanted, 0).sum(axis=0) / runs
    noise = baseline.time_noise * np.sqrt(1 / runs + 1 / uncapped)
    sigmas = 1 + np.sqrt(2 * np.log(len(cohort.members)))
    if (np.abs(misses) > sigmas * np.hypot(noise, _ROUGHLY * wanted.sum(axis=0) / runs)).any():
        return cohort
    covered = np.arange(len(counts)) <= np.flatnonzero(counts).max()
    doubt = np.minimum(cohort.time.doubt, _CALIBRATION_DOUBT + _ROUGHLY * expected.clip(0))
    mean = np.where(covered, expected, cohort.time.mean)
    return replace(cohort, time=Estimate(mean, np.where(covered, doubt, cohort.time.doubt)))


def _barred(surprises: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A surprise is a cliff unless more runs at that cap or lower went well: then it was chance."""
    went_well = np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
    return np.logical_or.accumulate((surprises > 0) & (surprises >= went_well), axis=-1)


def _on_rungs(
    curve: KnownCurve | None, ladder: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An earlier curve as the runs of one more device: counts, log time and log power."""
    counts, log_time, log_power = np.zeros((3, len(ladder) + 1))
    safe = [] if curve is None else [p for p in curve.points if p.cap_w > curve.highest_unsafe_w()]
    if curve is None or not safe:
        return counts, log_time, log_power
    safe.sort(key=lambda point: point.cap_w)
    caps_w = [point.cap_w for point in safe]
    inside = np.flatnonzero((ladder >= caps_w[0]) & (ladder <= caps_w[-1]))
    for point in safe if len(inside) else ():
        nearest = inside[np.abs(ladder[inside] - point.cap_w).argmin()]
        counts[nearest + 1] += point.runs
    counts[0] = counts.sum()
    log_time[1:] = np.log(np.interp(ladder, caps_w, [point.time_ratio for point in safe]))
    log_power[1:] = np.log(np.interp(ladder, caps_w, [p.power_w for p in safe]) / curve.uncapped_w)
    # An old curve is a head start, and must not outvote what this application sees.
    return np.minimum(counts, 16), log_time, log_power
