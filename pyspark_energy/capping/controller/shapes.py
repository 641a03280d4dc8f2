"""What is remembered of stages that repeat, keyed by their shape, in bounded memory."""

from __future__ import annotations

import hashlib
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from pyspark_energy.capping.policies.facts import Device, Run
from pyspark_energy.capping.policies.history import History
from pyspark_energy.capping.profile import KnownStage
from pyspark_energy.formats.controller_messages import StageStart

MAX_SHAPES = 64
MAX_PARTITIONS = 200_000
_CHANGED_BY = 1.5

Partition = tuple[int, str]
"""A task's index and the CPU model that ran it, since hosts differ in speed."""


def shape_name(stage: StageStart) -> str:
    """The same in every iteration and application. Scopes are a set, as lineages grow."""
    parts = repr((stage.name, sorted(set(stage.scopes)), stage.tasks, stage.barrier))
    return f"{stage.name[:80]} #{hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]}"


@dataclass(slots=True)
class _Weight:
    seconds: float
    fixed: bool = False
    was_odd: bool = False


@dataclass
class Shape:
    """A partition's weight is an early uncapped time, and then stays put.

    If weights followed the times, the policy could no longer see that times are drifting.
    """

    name: str
    history: History = field(default_factory=History)
    devices: Sequence[Device] = ()
    """Those of the last round."""
    runs: int = 0
    has_guessed: bool = False
    """One guess is enough: after it, the shape is measured."""
    has_surprised: bool = False
    """A capped run was far from its forecast. Its work had changed, or the profile is wrong."""
    unweighed: Mapping[str, Run] = field(default_factory=dict)
    """By unit, the last round that ran before its partitions had weights."""
    first_run: KnownStage | None = None
    gpu_machines: set[str] = field(default_factory=set)
    """Machines on which this shape keeps a GPU busy."""
    _weights: OrderedDict[Partition, _Weight] = field(default_factory=OrderedDict)
    _paces: deque[float] = field(default_factory=lambda: deque([1.0], maxlen=15))

    def __len__(self) -> int:
        return len(self._weights)

    @property
    def pace(self) -> float:
        """Uncapped seconds per unit of weight, lately."""
        return median_low(self._paces)

    def weigh_again(self, partitions: Iterable[Partition]) -> None:
        self.has_surprised = True
        for partition in partitions:
            self._weights.pop(partition, None)

    def weight(self, partition: Partition, provisional: bool = False) -> float | None:
        found = self._weights.get(partition)
        return found.seconds if found and (found.fixed or provisional) else None

    def fix_weights(self) -> None:
        for weight in self._weights.values():
            weight.fixed = True

    def ran_uncapped(self, partition: Partition, seconds: float) -> None:
        weight = self._weights.get(partition)
        if weight is None:
            self._weights[partition] = _Weight(seconds / self.pace)
        elif not weight.fixed:
            # The first run often fills a cache or compiles code.
            weight.seconds, weight.fixed = min(weight.seconds, seconds / self.pace), True
        else:
            odd = not 1 / _CHANGED_BY < seconds / weight.seconds / self.pace < _CHANGED_BY
            if odd and weight.was_odd:
                weight.seconds, odd = seconds / self.pace, False
            weight.was_odd = odd
            self._paces.append(seconds / weight.seconds)
        # The partitions that finish last make up the tail, so they are the last to be forgotten.
        self._weights.move_to_end(partition)
        if len(self._weights) > MAX_PARTITIONS // 2:
            self._weights.popitem(last=False)


class Shapes:
    def __init__(self) -> None:
        self._shapes: OrderedDict[str, Shape] = OrderedDict()

    def __iter__(self) -> Iterator[Shape]:
        return iter(self._shapes.values())

    def of(self, stage: StageStart) -> Shape:
        name = shape_name(stage)
        shape = self._shapes.setdefault(name, Shape(name))
        self._shapes.move_to_end(name)
        while len(self._shapes) > MAX_SHAPES or sum(map(len, self)) > MAX_PARTITIONS:
            self._shapes.popitem(last=False)
        return shape
