"""The default policy: learn each device's curve as the job runs, and cap where that pays.

Hope chooses the cap and caution the deadline: among the caps whose pessimistic time fits, each
device takes the one whose optimistic energy is least. That explores without a separate phase.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyspark_energy.capping.policies.baseline import Baseline, measure_baseline
from pyspark_energy.capping.policies.cohorts import Cohort, learn_cohorts
from pyspark_energy.capping.policies.facts import Device, Forecast, Plan
from pyspark_energy.capping.policies.history import UNCAPPED, History
from pyspark_energy.capping.policies.slowdown import SlowdownBudget
from pyspark_energy.capping.profile import KnownCurve

_HOPE = 1.0
_CAUTION = 1.0
_MIN_GAIN = 0.005
_USUAL_NOISE = 0.02
_CREDIT_PER_ROUND = 0.4
_MAX_BUDGETS_PER_ROUND = 4
_NEGLIGIBLE_DELAY = 0.0005
# Memory, fans and disks draw for as long as a round lasts, though no cap governs them.
_REST_OF_HOST = 0.3
_MARGINS_IN_SIGMAS = (5.0, 3.0, 2.0, 1.0, 0.0)
_STRETCH_SHARES = (0.0, 0.15, 0.3, 0.6, 1.0)
_SCOUTED_BELOW_DRAW = 0.8
_LONG_STRIDE_UNDER = 0.6


@dataclass(frozen=True)
class _Options:
    """Devices by rungs, with "uncapped" in column 0. Energy is that above idle, in joules."""

    cap_w: np.ndarray
    watts: np.ndarray
    time_ratio: np.ndarray
    doubt: np.ndarray
    proven: np.ndarray
    cautious_s: np.ndarray
    hopeful_j: np.ndarray
    """Infinite where the cap may not be used."""


def plan(
    devices: Sequence[Device],
    history: History,
    slowdown: SlowdownBudget,
    max_slowdown: float,
    known: Sequence[KnownCurve] = (),
) -> Plan:
    if slowdown.overspent(max_slowdown):
        return Plan.uncapped(len(devices), "the slowdown budget is spent")
    if not len(history):
        return Plan.uncapped(len(devices), "measuring")
    record = history.of(devices)
    baseline = measure_baseline(record)
    if not baseline.is_stable.any():
        return Plan.uncapped(len(devices), "measuring")
    cohorts = list(learn_cohorts(devices, record, baseline, known))
    return _plan(devices, baseline, cohorts, slowdown, max_slowdown, baseline.time_noise)


def first_plan(
    devices: Sequence[Device],
    draw_w: Sequence[float],
    noise: float,
    slowdown: SlowdownBudget,
    max_slowdown: float,
    known: Sequence[KnownCurve],
) -> Plan:
    """For work that has never run here: each device's `work` is a guess at its seconds.

    `noise` is that guess's error, and `draw_w` is NaN for a device of which nothing is known.
    """
    if slowdown.overspent(max_slowdown):
        return Plan.uncapped(len(devices), "the slowdown budget is spent")
    record, log_power = History().of(devices), np.log(draw_w)
    baseline = Baseline(
        log_time=np.zeros(len(devices)),
        log_power=log_power,
        is_stable=~np.isnan(log_power),
        current=record.surprise,
        log_ratio=record.log_time,
        time_noise=_USUAL_NOISE,
        power_noise=_USUAL_NOISE,
    )
    cohorts = list(learn_cohorts(devices, record, baseline, known))
    # It has no later round to wait for, so it spends what it will earn itself.
    own = slowdown.after(max(device.work for device in devices))
    return _plan(devices, baseline, cohorts, own, max_slowdown, noise)


def _plan(
    devices: Sequence[Device],
    baseline: Baseline,
    cohorts: Sequence[Cohort],
    slowdown: SlowdownBudget,
    max_slowdown: float,
    noise: float,
) -> Plan:
    # A device that is new runs uncapped, and can only make the round longer than is planned for.
    uncapped_s = np.nan_to_num(np.exp(baseline.log_time)) * [device.work for device in devices]
    draw_w = np.nan_to_num(np.exp(baseline.log_power))
    idle_w = np.array([d.idle_or_assumed_w(w) for d, w in zip(devices, draw_w, strict=True)])
    options = _options(cohorts, baseline, uncapped_s, draw_w, np.minimum(idle_w, 0.9 * draw_w))

    longest_s = uncapped_s.max()
    allowance = min(
        _CREDIT_PER_ROUND * slowdown.credit_s(max_slowdown) / longest_s,
        _MAX_BUDGETS_PER_ROUND * max_slowdown,
    )
    waiting_w = idle_w.sum() + _REST_OF_HOST * draw_w.sum()
    chosen, target_s = _choose(options, allowance, waiting_w, noise)
    if not chosen.any():
        return Plan.uncapped(len(devices), "no cap would save energy in time", target_s)

    caps_w: list[float | None] = [None] * len(devices)
    forecasts: list[Forecast | None] = [None] * len(devices)
    for place in np.flatnonzero(chosen).tolist():
        cell = place, chosen[place]
        caps_w[place] = float(options.cap_w[cell])
        forecasts[place] = Forecast(
            uncapped_s=float(uncapped_s[place]),
            uncapped_w=float(draw_w[place]),
            capped_w=float(options.watts[cell]),
            time_ratio=float(options.time_ratio[cell]),
            doubt=float(options.doubt[cell]),
            noise=noise,
            proven=bool(options.proven[cell]),
        )
    critical = np.flatnonzero(uncapped_s >= longest_s * np.exp(-2 * noise))
    reason = "slack and slowdown budget" if chosen[critical].any() else "slack"
    return Plan(caps_w, forecasts, reason, target_s, critical.tolist())


def _options(
    cohorts: Sequence[Cohort],
    baseline: Baseline,
    uncapped_s: np.ndarray,
    draw_w: np.ndarray,
    idle_w: np.ndarray,
) -> _Options:
    size = len(uncapped_s), max((len(cohort.caps_w) for cohort in cohorts), default=1)
    cap_w = np.full(size, UNCAPPED)
    log_time, time_doubt, log_power, power_doubt = np.zeros((4, *size))
    usable, proven = np.zeros((2, *size), dtype=bool)
    for cohort in cohorts:
        block = cohort.members, slice(len(cohort.caps_w))
        cap_w[block] = cohort.caps_w
        log_time[block], time_doubt[block] = cohort.time.mean, cohort.time.doubt
        log_power[block], power_doubt[block] = cohort.power.mean, cohort.power.doubt
        usable[block] = _within_reach(cohort, uncapped_s) & ~cohort.barred
        proven[block] = np.cumsum(cohort.runs[::-1])[::-1] > 0

    # No cap speeds a device up, whatever a few lucky runs suggest.
    log_time = np.maximum(log_time, 0)
    seconds = uncapped_s[:, None] * np.exp(log_time)
    watts = draw_w[:, None] * np.exp(log_power)
    joules = seconds * (watts - idle_w[:, None])
    usable &= baseline.is_stable[:, None] & (joules < (1 - _MIN_GAIN) * joules[:, :1])
    usable[:, 0] = True
    hope = _HOPE * np.hypot(time_doubt, power_doubt)
    return _Options(
        cap_w=cap_w,
        watts=watts,
        time_ratio=np.exp(log_time),
        doubt=time_doubt,
        proven=proven,
        cautious_s=seconds * np.exp(_CAUTION * time_doubt),
        hopeful_j=np.where(usable, joules * np.exp(-hope), np.inf),
    )


def _within_reach(cohort: Cohort, uncapped_s: np.ndarray) -> np.ndarray:
    """Members by rungs. No curve foretells a cliff, so new ground is taken in short steps.

    Well below the draw, only the member with the least work goes first: a fall costs it least.
    """
    shallow = cohort.caps_w >= _SCOUTED_BELOW_DRAW * cohort.draw_w
    trodden = np.flatnonzero((cohort.runs > 0) | shallow).max()
    scout = uncapped_s[cohort.members].argmin()
    scout_s = uncapped_s[cohort.members[scout]] * np.exp(cohort.time.mean[scout, trodden])
    stride = 2 if scout_s < _LONG_STRIDE_UNDER * uncapped_s.max() else 1
    rung = np.arange(len(cohort.caps_w))
    reach = np.tile(rung <= trodden, (len(cohort.members), 1))
    reach[scout] = rung <= trodden + (stride if cohort.runs[1:].any() else trodden == 0)
    return reach


def _choose(
    options: _Options, allowance: float, waiting_w: float, noise: float
) -> tuple[np.ndarray, float]:
    """Each device's rung, and the round's expected length.

    Each candidate stretches the critical devices by a part of the allowance and has the others
    finish a margin earlier. The cheapest whose expected delay fits the allowance wins.
    """
    uncapped_s = options.cautious_s[:, 0]
    stretch = 1 + allowance * np.array(_STRETCH_SHARES)[:, None, None]
    early_s = uncapped_s.max() * np.exp(-noise * np.array(_MARGINS_IN_SIGMAS))[:, None]
    deadlines_s = (stretch * np.maximum(uncapped_s, early_s)).reshape(-1, len(uncapped_s))
    deadlines_s = np.vstack([uncapped_s, deadlines_s])

    fits = options.cautious_s <= deadlines_s[:, :, None]
    rungs = np.where(fits, options.hopeful_j, np.inf).argmin(axis=2)
    cells = np.arange(len(uncapped_s)), rungs
    length_s = _expected_longest(uncapped_s * options.time_ratio[cells], noise)
    cautious_s = _expected_longest(options.cautious_s[cells], noise)
    joules = options.hopeful_j[cells].sum(axis=1) + waiting_w * length_s
    affordable = cautious_s <= length_s[0] * (1 + max(allowance, _NEGLIGIBLE_DELAY))
    best = np.where(affordable, joules, np.inf).argmin()
    return rungs[best], float(length_s[best])


def _expected_longest(seconds: np.ndarray, noise: float) -> np.ndarray:
    """Devices that finish together make a round longer, as one of them is always unlucky.

    If log times have Gumbel noise, which has the long right tail of real tasks, the typical
    longest of each row is this norm.
    """
    scale = noise * np.sqrt(6) / np.pi
    longest = seconds.max(axis=1)
    return longest * ((seconds / longest[:, None]) ** (1 / scale)).sum(axis=1) ** scale
