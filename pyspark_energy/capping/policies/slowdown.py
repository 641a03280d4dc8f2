"""Estimate what a round's caps cost and saved, and keep the slowdown budget's account."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark_energy.capping.policies.facts import Device, Forecast, Plan, Run
from pyspark_energy.capping.policies.repeats import OUTLIER_SIGMAS

# Noise alone overruns a budget of zero, which would then forbid even the use of slack.
_MIN_BUDGET = 0.002
_SPENDABLE_SHARE = 0.7
_BRIEFLY = 0.1
_METER_DOUBT = 0.02
_BINDS_ABOVE = 0.8
_MIN_OTHER_WORK = 0.25


@dataclass(frozen=True)
class Outcome:
    """A round beside the same round without caps. That one never ran, so these are estimates."""

    uncapped_s: float
    delay_s: float
    saved_j: float | None
    doubt_j: float
    """The standard deviation of `saved_j`. Errors of devices and of rounds add up in full."""
    surprises: Sequence[bool]
    """For each device, whether it took far longer than its forecast allowed."""


@dataclass(frozen=True)
class SlowdownBudget:
    """The job's length isn't known, so only what past work has earned is ever spent."""

    uncapped_s: float = 0.0
    delay_s: float = 0.0

    def after(self, uncapped_s: float, delay_s: float = 0.0) -> SlowdownBudget:
        return SlowdownBudget(self.uncapped_s + uncapped_s, self.delay_s + delay_s)

    def overspent(self, max_slowdown: float) -> bool:
        return self.delay_s > max(max_slowdown, _MIN_BUDGET) * self.uncapped_s

    def credit_s(self, max_slowdown: float) -> float:
        """Delay that may be planned. The rest of the budget is kept for mistakes."""
        return max(_SPENDABLE_SHARE * max_slowdown * self.uncapped_s - self.delay_s, 0.0)


def estimate_outcome(devices: Sequence[Device], plan: Plan, runs: Sequence[Run]) -> Outcome:
    uncapped_s = charged_s = saved_j = doubt_j = idle_w = 0.0
    surprises = []
    for device, forecast, run in zip(devices, plan.forecasts, runs, strict=True):
        if run.cap_w is None or forecast is None:
            plain_s = least_s = run.seconds
            idle_w += device.idle_or_assumed_w(run.watts or 0.0)
            saved_j += 0.0 if run.cap_w is None else math.nan
            surprises.append(False)
        else:
            ratio, surprised = _revised_ratio(forecast, if_held(run, forecast).seconds)
            plain_s = run.free_s + (run.seconds - run.free_s) / ratio
            # Caps are chosen where they look cheap, so their cost tends to be underestimated.
            least_s = plain_s * math.exp(-min(forecast.doubt, forecast.noise))
            idle = device.idle_or_assumed_w(forecast.uncapped_w)
            idle_w += idle
            watts = run.watts or forecast.capped_w  # a short run can fall between two samples
            above_idle_j = (forecast.uncapped_w - idle) * plain_s
            if watts < _BINDS_ABOVE * forecast.capped_w or is_other_work(run, forecast):
                # It drew less or ended sooner for a reason of its own, and nothing is claimed.
                doubt_j += abs(above_idle_j - (forecast.capped_w - idle) * run.seconds)
            else:
                saved_j += above_idle_j - (watts - idle) * run.seconds
            doubt_j += forecast.uncapped_w * plain_s * math.hypot(forecast.doubt, _METER_DOUBT)
            surprises.append(surprised)
        uncapped_s, charged_s = max(uncapped_s, plain_s), max(charged_s, least_s)
    took_s = max(run.seconds for run in runs)
    saved_j -= idle_w * (took_s - uncapped_s)
    return Outcome(
        uncapped_s=charged_s,
        delay_s=max(took_s - charged_s, 0.0),
        saved_j=None if math.isnan(saved_j) else saved_j,
        doubt_j=doubt_j,
        surprises=surprises,
    )


def is_other_work(run: Run, forecast: Forecast | None) -> bool:
    """Whether it ended far sooner than forecast. Taken at face value, its cap would look free."""
    if forecast is None:
        return False
    sooner = math.log(forecast.uncapped_s * forecast.time_ratio / if_held(run, forecast).seconds)
    return sooner > max(OUTLIER_SIGMAS * forecast.noise, _MIN_OTHER_WORK)


def if_held(run: Run, forecast: Forecast | None) -> Run:
    """The run as it would have gone had its cap stayed to the end, which is what a curve needs."""
    if not run.free_s or forecast is None:
        return run
    done_capped = max(1 - run.free_s / forecast.uncapped_s, 0.05)
    seconds = max((run.seconds - run.free_s) / done_capped, run.seconds)
    return Run(run.cap_w, seconds, run.watts if run.free_s < _BRIEFLY * run.seconds else None)


def _revised_ratio(forecast: Forecast, seconds: float) -> tuple[float, bool]:
    """Share the forecast's miss between the cap and chance, by how doubtful each was."""
    miss = math.log(seconds / (forecast.uncapped_s * forecast.time_ratio))
    variance = forecast.doubt**2 + forecast.noise**2
    surprised = miss > OUTLIER_SIGMAS * math.sqrt(variance)
    blame = forecast.doubt**2 / variance
    if abs(miss) > OUTLIER_SIGMAS * math.sqrt(variance):
        # A cliff at a new cap; an accident or other work at a proven one.
        blame = 0.0 if forecast.proven else 1.0
    return max(forecast.time_ratio * math.exp(blame * miss), 1.0), surprised
