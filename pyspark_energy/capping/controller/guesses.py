"""How long the tasks of a stage will take, before it has been measured twice.

That is guessed from its one run, the last application's times, or the bytes that each task reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from pyspark_energy.capping.controller.tails import Tail
from pyspark_energy.capping.controller.work import Stage, Task
from pyspark_energy.capping.profile import KnownStage

# The standard deviation of the log of each kind of guess.
_FROM_ONE_RUN, _FROM_TIMES, _FROM_BYTES = 0.05, 0.1, 0.25
# Bytes don't tell a long stage from a short one, so it has to show that first.
_PROOF_MS = 250
_SHARE_DONE_AT_MOST = 0.25


class Guess(NamedTuple):
    left_s: list[float]
    """For each of the tail's units."""
    noise: float


def guess_work(tail: Tail, earlier: KnownStage | None, now: int) -> Guess | None:
    """None while it is too early to say."""
    stage = tail.stage
    if stage.shape.unweighed:
        left = tail.work_left(provisional=True)
        return Guess(left, _FROM_ONE_RUN) if left else None
    running = [[task for task in run.tasks if task.end is None] for run in tail.unit_runs]
    tasks = [task for own in running for task in own]
    if earlier:
        seconds, noise = _scaled(earlier, stage.sizes), _FROM_TIMES
    elif stage.sizes and now >= min(task.start for task in tasks) + _PROOF_MS:
        pace = _seconds_per_byte(stage, tasks, now)
        seconds, noise = [pace * size for size in stage.sizes], _FROM_BYTES
    else:
        return None

    def left_s(task: Task) -> float:
        return seconds[task.index] - (now - task.start) / 1000

    return Guess([max(map(left_s, own), default=0.0) for own in running], noise)


def _scaled(earlier: KnownStage, sizes: Sequence[int]) -> Sequence[float]:
    """Today's data may be skewed otherwise."""
    if len(sizes) != len(earlier.seconds) or len(sizes) != len(earlier.sizes):
        return earlier.seconds
    rows = list(zip(earlier.seconds, sizes, earlier.sizes, strict=True))
    if any(max(size, old) > 2 * min(size, old) for _, size, old in rows):
        pace = sum(earlier.seconds) / max(sum(earlier.sizes), 1)
        return [pace * size for size in sizes]
    return [seconds * (size + 1) / (old + 1) for seconds, size, old in rows]


def _seconds_per_byte(stage: Stage, running: Sequence[Task], now: int) -> float:
    """Too slow a pace is the safe error: it hides how far the small tasks have come."""
    paces = {
        index: seconds / max(stage.sizes[index], 1) for index, seconds in stage.seconds.items()
    }
    if paces:
        return paces[max(paces, key=stage.sizes.__getitem__)]
    so_far = ((now - task.start) / 1000 / max(stage.sizes[task.index], 1) for task in running)
    return max(so_far) / _SHARE_DONE_AT_MOST
