"""What a shape keeps of a round, for its next run and for the next application."""

from __future__ import annotations

from itertools import compress

from pyspark_energy.capping.controller.cluster import Cluster
from pyspark_energy.capping.controller.rounds import Round
from pyspark_energy.capping.controller.tails import MIN_TAIL_S
from pyspark_energy.capping.policies.facts import Forecast, Run
from pyspark_energy.capping.policies.slowdown import if_held, is_other_work
from pyspark_energy.capping.profile import KnownStage

_SAME_TIME, _SAME_TIME_S = 0.1, 0.03


def add_to_history(current: Round, runs: list[Run], surprises: list[bool], weighs: bool) -> None:
    """`weighs` is whether the policy goes by partitions' weights."""
    shape, entries = current.tail.stage.shape, current.entries
    before, shape.unweighed = [shape.unweighed.get(e.device.name) for e in entries], {}
    forecasts = [e.forecast if run.cap_w else None for e, run in zip(entries, runs, strict=True)]
    changed = list(compress(entries, map(is_other_work, runs, forecasts)))
    if weighs and changed and not current.is_guess:
        shape.weigh_again(task.partition for one in changed for task in one.unit_run.tasks)
        return
    runs = list(map(if_held, runs, forecasts))
    if all(map(_is_same_time, before, runs, forecasts)):
        shape.fix_weights()
        shape.history = shape.history.after([e.device for e in entries], [*filter(None, before)])
    elif current.is_guess:
        shape.has_surprised = any(surprises)
        return
    # A unit that lost its lease was capped for an unknown part of the time.
    kept = [not entry.lost for entry in entries]
    if any(kept):
        shape.devices = [entry.device for entry in compress(entries, kept)]
        shape.history = shape.history.after(
            shape.devices, [*compress(runs, kept)], [*compress(surprises, kept)]
        )


def _is_same_time(before: Run | None, run: Run, forecast: Forecast | None) -> bool:
    """A first run counts as a measurement, unless it filled a cache or compiled code."""
    ratio, doubt = (forecast.time_ratio, forecast.doubt) if forecast else (1, 0)
    tolerance_s = (_SAME_TIME + doubt) * run.seconds / ratio + _SAME_TIME_S
    return bool(before and abs(before.seconds - run.seconds / ratio) <= tolerance_s)


def known_stage(current: Round, cluster: Cluster) -> KnownStage | None:
    tail, stage = current.tail, current.tail.stage
    uncapped = [run for run in tail.unit_runs if not any(task.capped for task in run.tasks)]
    longest = max(uncapped, key=tail.seconds)
    seen, seconds = tail.run_of(longest, cluster), stage.seconds | current.uncapped_seconds()
    if not seen.watts or seen.seconds < MIN_TAIL_S or len(seconds) < stage.tasks:
        return None
    return KnownStage(
        shape=stage.shape.name,
        model=longest.unit.device().model,
        uncapped_w=round(seen.watts, 3),
        seconds=tuple(min(max(round(seconds[n], 3), 1e-3), 1e6) for n in range(stage.tasks)),
        sizes=tuple(stage.sizes),
    )
