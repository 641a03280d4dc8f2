"""Follow the application through the bridge's messages, and tell a governor what matters.

It reads no clock and no pipe, so a recorded stream of messages gives the same decisions again.
"""

from __future__ import annotations

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.capping.controller.cap_table import CapTable
from pyspark_energy.capping.controller.cluster import Cluster, Executor
from pyspark_energy.capping.controller.governor import Governor
from pyspark_energy.capping.controller.power_budget import BudgetGovernor
from pyspark_energy.capping.controller.settings import KEYS, Settings, read_settings
from pyspark_energy.capping.controller.shapes import Shape, Shapes
from pyspark_energy.capping.controller.slack import SlackGovernor
from pyspark_energy.capping.controller.tails import Tail
from pyspark_energy.capping.controller.work import Work
from pyspark_energy.capping.policies import policy as policies
from pyspark_energy.capping.profile import curves_for, update_profile
from pyspark_energy.formats import controller_messages as said
from pyspark_energy.formats.caps_event import STARTED
from pyspark_energy.spark.controller import Controller, Replies

_SAMPLES_OVERDUE_MS = 3000
_SAVE_EVERY_MS = 30_000
_PATIENCE_MS = 10_000
_FEW_RUNS = 2
"""A shape that runs more often does better to measure itself first."""


class CappingController(Controller):
    feature = "power capping"
    interval_s = 0.4  # The plugin drops every cap after 5 s of silence.

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cluster, self._work, self._shapes = Cluster(), Work(), Shapes()
        self.caps = CapTable(settings, self._cluster)
        kind = BudgetGovernor if settings.policy.name == policies.BUDGET else SlackGovernor
        self._governor: Governor = kind(settings, self._cluster, self.caps)
        self._now = self._earned_until = self._saved = self._ended = 0
        self._worked_ms = 0
        self._tail: Tail | None = None
        """The latest tail, until it is settled or interrupted."""
        self._unsaved: dict[str, Shape] = {}
        for key in settings.unknown:
            self.caps.warn(key, f"{key} is ignored; capping's settings are {', '.join(KEYS)}")

    @classmethod
    def start(cls, message: said.Start) -> CappingController:
        return cls(read_settings(message.settings))

    def on_lines(self, lines: list[bytes]) -> None:
        for line in lines:
            try:
                message = said.decode(line)
            except ValueError as error:
                self.caps.warn("damaged", f"the capping controller got a damaged message: {error}")
                message = said.Dropped()
            if message is not None:
                self.on_event(message)
        self.review()

    def has_news(self) -> bool:
        return self.caps.changed or bool(self.caps.outbox)

    def answer(self) -> Replies:
        replies = [{"type": "caps", "caps": self.caps.by_executor()}, *self.caps.outbox]
        self.caps.changed, self.caps.outbox = False, []
        return replies

    def last_answer(self) -> Replies:
        self.close()
        return self.answer()

    def on_event(self, message: said.Message) -> None:
        if message.time and not self._now:
            self.caps.record(message.time, STARTED)
        self._now = max(self._now, message.time)
        match message:
            case said.Host():
                self._cluster.add(message)
            case said.Sample():
                self._sample(message)
            case said.JobStart():
                self._interrupt("new work")
            case said.StageStart():
                self._add_running_time()
                self._interrupt("new work")
                self._work.start_stage(message, self._shapes.of(message))
            case said.StageEnd():
                self._add_running_time()
                self._work.end_stage(message)
                self._interrupt("the stage ended")
            case said.TaskStart():
                self._task_start(message)
            case said.TaskEnd():
                self._task_end(message)
            case said.ExecutorAdded():
                self._interrupt("an executor joined")
            case said.ExecutorRemoved():
                self._interrupt("an executor left")
                self._work.lose(message.executor)
                self._cluster.remove(message.executor)
                self.caps.changed = True
            case said.Dropped():
                self._interrupt("events were dropped")
                for name in self._work.per_executor:
                    self._cluster.set_busy(name, False, self._now)
                self._work = Work()
        if stage := self._work.in_tail():
            self._end_tail()
            self._tail = Tail.begin(stage, self._work, self._cluster, self._now)
            self._governor.begin(self._tail)

    def review(self) -> None:
        """What needn't be done for every message, and is done once for a batch of them."""
        tail = self._tail
        if tail is not None and not tail.running:
            overdue = self._now > self._ended + _SAMPLES_OVERDUE_MS
            if overdue or tail.is_metered(self._cluster):
                self._end_tail()
        self._governor.check(self._now)
        if self._now > self._saved + _SAVE_EVERY_MS and self._tail is None:
            self._save()

    def close(self) -> None:
        self._end_tail()
        self._governor.close(self._now)
        self._save()
        if self._worked_ms:
            self._warn_if_powerless()

    def _sample(self, message: said.Sample) -> None:
        executor = self._cluster.executors.get(message.executor)
        before = executor and (executor.machine, executor.reported)
        self._cluster.read(message)
        if executor and before != (executor.machine, executor.reported):
            self.caps.changed = True

    def _task_start(self, message: said.TaskStart) -> None:
        self._interrupt("speculation" if message.speculative else "new work")
        cpu_model = self._cluster.executors.get(message.executor, Executor()).cpu_model
        self._work.start_task(message, cpu_model)
        self._cluster.set_busy(message.executor, True, message.time)

    def _task_end(self, message: said.TaskEnd) -> None:
        task = self._work.end_task(message)
        if task is None or not message.ok:
            self._interrupt("a task failed" if task else "unknown work")
        if task is None:
            return
        busy = task.executor in self._work.per_executor
        self._cluster.set_busy(task.executor, busy, message.time)
        if task.stage and task.stage.regular and not task.capped:
            task.stage.shape.ran_uncapped(task.partition, max(message.time - task.start, 1) / 1000)
        tail = self._tail
        if tail and tail.running and (unit_run := tail.end_task(task, message.time)):
            self._ended = self._now
            self._governor.unit_ended(tail, unit_run, self._now)

    def _interrupt(self, reason: str) -> None:
        if self._tail is not None and self._tail.running:
            self._governor.interrupt(self._now, reason)
            self._tail = None

    def _end_tail(self) -> None:
        if self._tail is not None and not self._tail.running:
            self._tail.note_busy_gpus(self._cluster)
            self._governor.end_tail(self._tail, self._now)
            self._unsaved[self._tail.stage.shape.name] = self._tail.stage.shape
            self._tail = None

    def _add_running_time(self) -> None:
        """A session that sits idle earns no slowdown to spend."""
        if self._work.stages:
            self._governor.add_running_time((self._now - self._earned_until) / 1000)
            was_patient = self._worked_ms < _PATIENCE_MS
            self._worked_ms += self._now - self._earned_until
            if was_patient and self._worked_ms >= _PATIENCE_MS:
                self._warn_if_powerless()
        self._earned_until = self._now

    def _warn_if_powerless(self) -> None:
        machines = self._cluster.machines.values()
        if self._cluster.executors and not any(
            gauge.limits for machine in machines for gauge in machine.gauges.values()
        ):
            self.caps.warn(
                "powerless",
                "capping is on, but no executor's host offers a device to cap; run `pyspark-energy "
                "doctor` there, and start its agent with --allow-capping",
            )

    def _save(self) -> None:
        settings, shapes = self._settings, self._unsaved.values()
        self._saved, self._unsaved = self._now, {}
        if not settings.profile or not settings.enforced or settings.policy.name != policies.LEARN:
            return
        curves = [
            curve
            for shape in shapes
            for curve in policies.learned_curves(
                shape.devices, shape.history, curves_for(settings.known, shape.name), shape.name
            )
        ]
        stages = {one.name: one.first_run if one.runs <= _FEW_RUNS else None for one in shapes}
        try:
            if curves or any(stages.values()):
                update_profile(settings.profile, curves, stages)
        except (EnergyError, OSError) as error:
            self.caps.warn("profile", f"what capping learned was not saved: {error}")
