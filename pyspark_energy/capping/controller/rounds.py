"""A tail as a policy was told of it, and what its caps then did."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from pyspark_energy.capping.controller.tails import Tail, UnitRun
from pyspark_energy.capping.policies.facts import Device, Forecast, Run


@dataclass
class Entry:
    unit_run: UnitRun
    device: Device
    cap_w: float | None = None
    forecast: Forecast | None = None
    released: int | None = None
    lost: bool = False

    @property
    def holds_cap(self) -> bool:
        return self.cap_w is not None and self.released is None

    def if_capped(self, run: Run) -> Run:
        """A dry run as the policy forecast it."""
        if self.forecast is None:
            return run
        return Run(self.cap_w, run.seconds * self.forecast.time_ratio, self.forecast.capped_w)


@dataclass
class Round:
    tail: Tail
    entries: list[Entry]
    start: int
    is_guess: bool = False
    """It is a first or second run. Its longest unit stays uncapped, as the others' measure."""
    deadline: float = math.inf
    pacers: set[int] = field(default_factory=set)
    """The ids of the uncapped units and the critical one. Slack lasts while any of them runs."""

    def __post_init__(self) -> None:
        self.by_unit_run = {id(entry.unit_run): entry for entry in self.entries}

    @property
    def lead_s(self) -> float:
        """How long the tail ran before its caps were chosen."""
        return (self.start - self.tail.start) / 1000

    def correct_guesses(self, runs: list[Run]) -> None:
        """Replace the guessed times and draws with those that the longest unit has shown."""
        pairs = zip(self.entries, runs, strict=True)
        longest, seen = max(pairs, key=lambda pair: pair[0].device.work)
        pace = max(seen.seconds - self.lead_s, 1e-3) / longest.device.work
        for entry in self.entries:
            if forecast := entry.forecast:
                is_alike = entry.device.model == longest.device.model
                entry.forecast = replace(
                    forecast,
                    uncapped_s=self.lead_s + pace * entry.device.work,
                    uncapped_w=(is_alike and seen.watts) or forecast.uncapped_w,
                    proven=True,
                )

    def uncapped_seconds(self) -> dict[int, float]:
        """By index, what the capped tasks would have taken."""
        found = {}
        for entry in self.entries:
            for task in entry.unit_run.tasks:
                if task.capped and task.end and entry.forecast:
                    capped_ms = max(min(task.end, entry.released or task.end) - self.start, 0)
                    lost_ms = capped_ms * (1 - 1 / entry.forecast.time_ratio)
                    found[task.index] = (task.end - task.start - lost_ms) / 1000
        return found
