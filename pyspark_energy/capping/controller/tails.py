"""A stage's tail: from the launch of its last task to its end. It is a policy's round."""

from __future__ import annotations

from dataclasses import dataclass, field

from pyspark_energy.capping.controller.cluster import Cluster
from pyspark_energy.capping.controller.units import Unit
from pyspark_energy.capping.controller.work import Stage, Task, Work
from pyspark_energy.capping.policies.facts import Run

MIN_TAIL_S = 0.5
"""A shorter tail is not worth a cap."""
# An idle GPU draws well under this share of its limit.
_BUSY_GPU_SHARE = 0.3


@dataclass
class UnitRun:
    """One unit's part in a tail."""

    unit: Unit
    tasks: list[Task] = field(default_factory=list)
    running: int = 0
    end: int | None = None


@dataclass
class Tail:
    stage: Stage
    start: int
    unit_runs: list[UnitRun]
    by_executor: dict[str, UnitRun]
    running: int
    """How many units have yet to end."""

    @classmethod
    def begin(cls, stage: Stage, work: Work, cluster: Cluster, now: int) -> Tail:
        stage.had_tail = True
        unit_runs: dict[Unit, UnitRun] = {}
        by_executor = {}
        for name in work.per_executor:
            executor = cluster.executors.get(name)
            gpu = executor is not None and executor.machine in stage.shape.gpu_machines
            unit = cluster.unit_of(name, gpu)
            by_executor[name] = unit_runs.setdefault(unit, UnitRun(unit))
        for task in work.tasks.values():
            by_executor[task.executor].tasks.append(task)
            by_executor[task.executor].running += 1
        return cls(stage, now, list(unit_runs.values()), by_executor, len(unit_runs))

    def end_task(self, task: Task, time: int) -> UnitRun | None:
        """The task's unit run, if that has now ended."""
        unit_run = self.by_executor[task.executor]
        unit_run.running -= 1
        if unit_run.running:
            return None
        unit_run.end = max(time, self.start + 1)
        self.running -= 1
        return unit_run

    def seconds(self, unit_run: UnitRun) -> float:
        return ((unit_run.end or self.start) - self.start) / 1000

    def run_of(self, unit_run: UnitRun, cluster: Cluster) -> Run:
        watts = cluster.mean_w(unit_run.unit, self.start, unit_run.end or self.start)
        return Run(None, self.seconds(unit_run), watts)

    def work_left(self, provisional: bool = False) -> list[float] | None:
        """Each unit's weight still to run at the start, or None if any partition is new."""
        shape, left = self.stage.shape, []
        pace = shape.pace
        for unit_run in self.unit_runs:
            most = 0.0
            for task in unit_run.tasks:
                weight = shape.weight(task.partition, provisional)
                if weight is None:
                    return None
                most = max(most, weight - (self.start - task.start) / 1000 / pace)
            left.append(most)
        return left

    def is_metered(self, cluster: Cluster) -> bool:
        """Whether the samples that cover it have all arrived."""
        return all(
            gauge.read_until >= (unit_run.end or 0)
            for unit_run in self.unit_runs
            for gauge in cluster.gauges(unit_run.unit)
        )

    def note_busy_gpus(self, cluster: Cluster) -> None:
        """From now on, the shape's caps on these machines go to the GPUs, not the packages."""
        known = self.stage.shape.gpu_machines
        known.intersection_update(cluster.machines)
        for name, unit_run in self.by_executor.items():
            if name in cluster.executors and cluster.executors[name].gpus and unit_run.end:
                unit = cluster.unit_of(name, gpu=True)
                watts = cluster.mean_w(unit, self.start, unit_run.end)
                if watts and watts >= _BUSY_GPU_SHARE * unit.device().limits.max_w:
                    known.add(unit.machine)
