"""Turns a device's raw counter or power readings into energy that never falls."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from pyspark_energy.formats.readings import MAX_WATTS, SLOWEST_UPDATE_S, Kind, Problem

# A counter that is reset from so low passes its old value at once, just as after a dip.
_HARMLESS_DIP_UJ = 10_000_000
# Power can't be interpolated across a longer silence.
_MAX_POWER_SILENCE_S = 10.0
# A counter that was unread for longer might have wrapped twice, which no reading can reveal.
_MAX_COUNTER_SILENCE_S = 60.0


class Unreadable(Exception):
    """A device gave no value this time."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix


class Meter:
    """One device. `poll` it often; `microjoules` holds the energy since the first good poll."""

    integrated = False
    max_watts = MAX_WATTS
    """A step that implies more is a reset or a bad reading."""

    def __init__(self, id: str, name: str, kind: Kind, read: Callable[[], int]) -> None:
        self.id = id
        self.name = name
        self.kind = kind
        self.microjoules = 0
        self.gaps = 0
        self.overlaps = False
        """Set when another device of the same kind already covers this energy."""
        self.problem: Problem | None = Problem(name, "not read yet")
        self._read = read
        self._last: tuple[float, int] | None = None

    def poll(self, now_s: float) -> None:
        try:
            value = self._read()
            if value < 0:
                raise Unreadable(f"it reads {value}, which is below zero")
        except Unreadable as error:
            self.problem = Problem(self.name, error.cause, error.fix)
            return
        self.problem = None
        if self._last is not None:
            then_s, before = self._last
            gained = self._gained(before, value, now_s - then_s)
            if gained is None:
                self.gaps += 1
            else:
                self.microjoules += gained
        self._last = (now_s, value)

    def _gained(self, before: int, after: int, seconds: float) -> int | None:
        """Microjoules between two raw values, or None when they can't tell."""
        raise NotImplementedError


class CounterMeter(Meter):
    """A microjoule counter that wraps at `range_uj`. With no range, a fall loses the interval."""

    def __init__(
        self, id: str, name: str, kind: Kind, read: Callable[[], int], range_uj: int | None
    ) -> None:
        super().__init__(id, name, kind, read)
        self._range_uj = range_uj
        self._before_gap: int | None = None
        self._still_s = 0.0

    def _gained(self, before: int, after: int, seconds: float) -> int | None:
        if self._range_uj and seconds > _MAX_COUNTER_SILENCE_S:
            self._before_gap = None
            return None
        was_stuck, self._still_s = self._still_s > SLOWEST_UPDATE_S, self._still_s + seconds
        if after == before:
            # Even at rest a chip draws power. Some have a DRAM counter that is never fed.
            is_stuck = self._still_s > SLOWEST_UPDATE_S and (
                self.kind != "dram" or self.microjoules
            )
            return None if is_stuck and not was_stuck else 0
        # Whether it now makes up for the time that it stood still, nobody can tell.
        self.gaps += was_stuck
        self._still_s = 0.0
        # After a bad reading the counter is back near its old value. After a reset it is not.
        starts = [before] if self._before_gap is None else [before, self._before_gap]
        steps = [self._step(start, after, seconds) for start in starts]
        gained = min((step for step in steps if step is not None), default=None)
        far = abs(after - starts[-1]) > _HARMLESS_DIP_UJ
        self._before_gap = starts[-1] if gained is None and far else None
        return gained

    def _step(self, before: int, after: int, seconds: float) -> int | None:
        step = after - before
        if step < 0 and self._range_uj and before <= self._range_uj:
            step += self._range_uj
        # A failed read often gives 0, which must not pass for a wrap that is still far off.
        seconds = max(seconds, SLOWEST_UPDATE_S if after else 0)
        return step if 0 <= step <= self.max_watts * seconds * 1e6 else None


class PowerMeter(Meter):
    """A microwatt sensor, integrated by the trapezoid rule."""

    integrated = True

    def _gained(self, before: int, after: int, seconds: float) -> int | None:
        if seconds > _MAX_POWER_SILENCE_S or max(before, after) > self.max_watts * 1e6:
            return None
        return round((before + after) / 2 * max(seconds, 0.0))


@dataclass
class Found:
    """What one device family offers on this host."""

    meters: list[Meter] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
