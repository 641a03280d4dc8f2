"""The arms' turns on one rig, and what each run truly saved."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmarks.capping_rig import jobs
from pyspark_energy.capping.curves import Curve
from pyspark_energy.capping.simulator import Scenario, oracle
from pyspark_energy.compare.intervals import balanced_order
from pyspark_energy.optimize.archive import Archive
from pyspark_energy.spark.runtime import find_spark, locate_java
from testbed.commands import energy
from testbed.rig import HostSpec, Rig
from testbed.rig.waiting import Work
from testbed.standalone import QUICK_EXECUTORS

OFF, AGAIN, LEARN, PHADOOP = "no capping", "no capping, again", "learn", "phadoop"
CALIBRATED, SECOND = "learn, calibrated", "learn, second run"
# It starts in milliseconds, since start-up would make caps look cheaper than they are.
_WORK = """import _socket as s, sys
host = s.socket(s.AF_UNIX, s.SOCK_DGRAM)
host.bind(""), host.sendto(b"1.5 0", sys.argv[1]), host.recv(1)"""


@dataclass(frozen=True)
class Outcome:
    arm: str
    job: str
    round: int
    digest: str
    seconds: float
    joules: float
    saved_j: float
    """Against the same tasks with no caps, which the rig can work out exactly."""
    oracle_j: float
    claim: dict[str, float] | None = None


def calibrate(rig: Rig) -> None:
    host = next(iter(rig.hosts))
    flags = ["--socket", rig.agents[host].socket, "--profile", rig.folder / "calibrated.json"]
    command = ["--repeats", 2, "--warm-ups", 0, "--", sys.executable, "-Sc", _WORK]
    done = energy("calibrate", *flags, *command, rig.folder / host / "work.sock")
    assert not done.returncode, done.stderr


def settings(rig: Rig, arm: str) -> dict[str, str]:
    capping: dict[str, object] = {} if arm in (OFF, AGAIN) else {"mode": "enforce"}
    if arm == PHADOOP:
        capping |= {"policy": PHADOOP, "profile": rig.folder / "calibrated.json"}
    if arm == CALIBRATED:
        shutil.copy(rig.folder / "calibrated.json", rig.folder / "first.json")
        capping["profile"] = rig.folder / "first.json"
    if arm == SECOND:
        capping["profile"] = shutil.copy(rig.folder / "first.json", rig.folder / "second.json")
    found = QUICK_EXECUTORS | rig.settings | {"spark.locality.wait": 0}
    found |= {f"spark.energy.capping.{key}": value for key, value in capping.items()}
    found |= {"spark.eventLog.enabled": "true", "spark.eventLog.dir": rig.folder}
    archive = Archive(find_spark(), *locate_java())  # where there is one, JVMs start sooner
    for side in ("driver", "executor") if archive.file.exists() else ():
        found[f"spark.{side}.extraClassPath"] = archive.class_path
        found[f"spark.{side}.defaultJavaOptions"] = " ".join(archive.options())
    return {key: str(value) for key, value in found.items()}


def truth(spec: HostSpec, done: Sequence[Work], seconds: float) -> tuple[float, float]:
    """The joules that these tasks would have taken without caps, and what an oracle would save."""
    stages = defaultdict(list)
    for work in done:
        stages[work.stage].append(work)
    oracle_j = 0.0
    for tasks in stages.values():
        seconds -= max(t.end_s for t in tasks) - max(t.start_s + t.seconds for t in tasks)
        best = oracle(Scenario(spec.curve, [task.seconds for task in tasks], iterations=1))
        oracle_j += best.joules.sum() * best.saving / (1 - best.saving)
    working_j = sum(work.seconds for work in done) * (spec.peak_w - spec.idle_w)
    return working_j + jobs.HOSTS * spec.idle_w * seconds, oracle_j


def application(
    rig: Rig, arm: str, round: int, names: Sequence[str], together: threading.Barrier
) -> list[Outcome]:
    """Every rig's application starts and ends at once, so that no job meets a starting JVM."""
    hosts, outcomes = list(rig.hosts.values()), []
    words = [json.dumps(settings(rig, arm)), rig.folder, str(round)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (log := rig.folder / "driver.log").open("w") as errors,
        subprocess.Popen([sys.executable, jobs.__file__, *words], stderr=errors, **pipes) as driver,
    ):

        def answer():
            line = driver.stdout.readline()
            assert line, log.read_text()[-3000:]
            return json.loads(line)

        answer()
        together.wait()
        time.sleep(2)
        for name in names:
            print(name, file=driver.stdin, flush=True)
            answer()
            began_s, before_j = time.monotonic(), rig.joules()
            digest = answer()
            seconds, joules = time.monotonic() - began_s, rig.joules() - before_j
            done = [work for host in hosts for work in host.done if work.start_s > began_s]
            plain_j, oracle_j = truth(hosts[0].spec, done, seconds)
            figures = seconds, joules, plain_j - joules, oracle_j
            outcomes.append(Outcome(arm, name, round, digest, *figures))
        together.wait()
        driver.stdin.close()
        claims = answer()
    return [replace(one, claim=claims[one.job]) for one in outcomes]


def take_turns(
    curve: Curve,
    arms: Sequence[str],
    names: Sequence[str],
    rounds: int,
    together: threading.Barrier,
) -> Iterator[Outcome]:
    with Rig([HostSpec.following(curve)] * jobs.HOSTS, waiting=True) as rig:
        together.wait()
        calibrate(rig)
        for round in range(rounds):
            turns = [arms[place] for place in balanced_order(len(arms), round)]
            if SECOND in turns:  # it needs a first run's profile
                turns.remove(SECOND)
                turns.insert(turns.index(CALIBRATED) + 1, SECOND)
            for arm in turns:
                for outcome in application(rig, arm, round, names, together):
                    print(curve.source, outcome, file=sys.stderr, flush=True)
                    yield outcome
