"""The stages and tasks that are running now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from pyspark_energy.capping.controller.shapes import Partition, Shape
from pyspark_energy.formats.controller_messages import StageEnd, StageStart, TaskEnd, TaskStart

MAX_TIMED_TASKS = 5000


@dataclass
class Stage:
    id: int
    shape: Shape
    pending: int
    regular: bool
    """False after a retry, a failure or speculation, when earlier runs predict nothing."""
    tasks: int
    sizes: Sequence[int]
    had_tail: bool = False
    seconds: dict[int, float] = field(default_factory=dict)
    """Of the tasks that have ended, by index. Only a shape's first run keeps them."""

    @property
    def is_first_run(self) -> bool:
        return self.shape.runs == 1 and self.regular and self.tasks <= MAX_TIMED_TASKS


@dataclass(slots=True)
class Task:
    stage: Stage | None
    partition: Partition
    executor: str
    start: int
    capped: bool = False
    end: int | None = None

    @property
    def index(self) -> int:
        return self.partition[0]


@dataclass
class Work:
    stages: dict[tuple[int, int], Stage] = field(default_factory=dict)
    tasks: dict[int, Task] = field(default_factory=dict)
    per_executor: Counter[str] = field(default_factory=Counter)

    def start_stage(self, message: StageStart, shape: Shape) -> None:
        shape.runs += 1
        tasks, sizes = message.tasks, message.sizes if len(message.sizes) == message.tasks else ()
        self.stages[message.key] = Stage(
            message.stage, shape, tasks, not message.attempt, tasks, sizes
        )

    def end_stage(self, message: StageEnd) -> None:
        self.stages.pop(message.key, None)

    def start_task(self, message: TaskStart, cpu_model: str) -> None:
        stage = self.stages.get(message.key)
        if stage:
            stage.pending -= 1
            stage.regular &= not message.speculative and 0 <= message.index < stage.tasks
        self._forget(message.task)
        partition = message.index, cpu_model
        self.tasks[message.task] = Task(stage, partition, message.executor, message.time)
        self.per_executor[message.executor] += 1

    def end_task(self, message: TaskEnd) -> Task | None:
        task = self._forget(message.task)
        if task and task.stage:
            task.end = message.time
            task.stage.regular &= message.ok
            if task.stage.is_first_run:
                task.stage.seconds[task.index] = max(task.end - task.start, 1) / 1000
        return task

    def lose(self, executor: str) -> None:
        for number, task in list(self.tasks.items()):
            if task.executor == executor:
                self._forget(number)
                if task.stage:
                    task.stage.regular = False

    def in_tail(self) -> Stage | None:
        """The one stage that is running, once no task waits for a slot, and so has slack."""
        if len(self.stages) != 1:
            return None
        (stage,) = self.stages.values()
        if stage.pending or stage.had_tail or not stage.regular or not self.tasks:
            return None
        return stage if all(task.stage is stage for task in self.tasks.values()) else None

    def _forget(self, number: int) -> Task | None:
        task = self.tasks.pop(number, None)
        if task:
            self.per_executor[task.executor] -= 1
            if not self.per_executor[task.executor]:
                del self.per_executor[task.executor]
        return task
