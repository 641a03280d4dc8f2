"""Faults of a driver, an executor, the controller and the agent, on a standalone cluster."""

from __future__ import annotations

import contextlib
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.chaos.faults import PATIENCE_S, Fault, seconds_until
from pyspark_energy.capping.controller.units import UNNAMED_CPU, Unit
from pyspark_energy.capping.policies.facts import Limits
from pyspark_energy.capping.profile import KnownCurve, Point, update_profile
from pyspark_energy.hardware import proc
from scripts.local_cluster import Cluster, worker_host
from testbed import sysfs
from testbed.commands import Agent, short_folder, wait_until
from testbed.rig.stages import Application, named

STAGE_S, HUNG_STAGE_S = 1.0, 8.0
EXECUTOR_CLASS = "org.apache.spark.executor.CoarseGrainedExecutorBackend"
PARTS = ("driver", "executor", "controller")
KILLS = ("executor", "executor", "controller", "controller", "controller", "agent")


class Bench:
    def __init__(self, folder: Path, agent: Agent, cluster: Cluster, seed: int) -> None:
        self._folder, self._agent, self._cluster = folder, agent, cluster
        self._random = random.Random(seed)
        self._before = sysfs.settings(folder / "sys")

    def application(self) -> Iterator[Fault]:
        """It meets its faults in any order, but for its driver's death."""
        settings = {
            "spark.master": self._cluster.url,
            "spark.cores.max": 1,
            "spark.energy.agent.socket": self._agent.socket,
            "spark.energy.capping.mode": "enforce",
            # This policy caps from the second stage on, and lets go at the end of each.
            "spark.energy.capping.policy": "phadoop",
            "spark.energy.capping.profile": self._folder / "profile.json",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": self._folder.as_uri(),
        }
        faults = [*((part, False) for part in KILLS), (self._random.choice(PARTS), True)]
        self._random.shuffle(faults)
        with Application(settings, 1, self._folder / "driver.log") as app:
            for part, hangs in [*faults, ("driver", False)]:
                print(fault := self._strike(app, part, hangs), file=sys.stderr)
                yield fault

    def _is_free(self) -> bool:
        return sysfs.settings(self._folder / "sys") == self._before

    def _await_capped_moment(self, app: Application, stage_s: float) -> None:
        for _ in range(60):
            app.begin_stage([stage_s])
            wait_until(lambda: not self._is_free() or app.stage_has_ended, 120)
            time.sleep(self._random.uniform(0, STAGE_S / 2))
            if not (self._is_free() or app.stage_has_ended):
                return
            app.end_stage()
        raise AssertionError("capping never began again")

    def _strike(self, app: Application, part: str, hangs: bool) -> Fault:
        """A hang comes in a stage that outlasts every lease."""
        self._await_capped_moment(app, HUNG_STAGE_S if hangs else STAGE_S)
        if part == "executor":
            worker = psutil.Process(self._cluster.processes[worker_host(1)].pid)
            process = named(worker.children(), EXECUTOR_CLASS)
        else:
            process = self._agent if part == "agent" else getattr(app, part)
        while_capped, began_s = not self._is_free(), time.monotonic()
        process.suspend() if hangs else process.kill()
        if part == "agent":
            self._agent.start()
        restored_s = seconds_until(self._is_free, began_s)
        name = f"{part} {'hung' if hangs else 'killed'} in a job"
        if hangs:
            process.resume()
        elif part == "driver":
            return Fault(name, while_capped, restored_s)
        # Only a lost executor is a reason for its task to run again.
        survived = app.end_stage()[0]["attempt"] == 0 or (part == "executor" and not hangs)
        wait_until(self._is_free, PATIENCE_S)
        return Fault(name, while_capped, restored_s, survived)


def make_host(folder: Path) -> None:
    """One package starts with an active limit, and the other with none at all."""
    sysfs.cappable_zone(folder / "sys", 0, limit_w=205)
    sysfs.cappable_zone(folder / "sys", 1, limit_w=0, enabled=0)
    model = proc.describe(folder / "sys")["cpu_model"] or UNNAMED_CPU
    device = Unit.of("", model, dict.fromkeys("01", Limits(60, 200)), emulated=True).device()
    free_cap = Point(cap_w=240, time_ratio=1, power_w=240)
    curve = KnownCurve(model=device.model, min_w=120, max_w=400, uncapped_w=360, points=(free_cap,))
    update_profile(folder / "profile.json", [curve])


def run(applications: int, seed: int) -> Iterator[Fault]:
    with short_folder() as folder, contextlib.ExitStack() as stack:
        make_host(folder)
        flags = "--allow-capping", "--foreign-cores", "9999"
        agent = Agent(folder / "sys", folder / "agent.sock", folder / "state", *flags)
        stack.callback((cluster := Cluster(folder)).stop)
        cluster.start(workers=1)
        bench = Bench(folder, stack.enter_context(agent), cluster, seed)
        for _ in range(applications):
            yield from bench.application()
