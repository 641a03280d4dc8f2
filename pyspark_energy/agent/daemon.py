"""Puts the agent's parts together, and takes them apart in the order that leaves no cap."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.audit import Audit
from pyspark_energy.agent.capping import Capping
from pyspark_energy.agent.enforcer import Enforcer
from pyspark_energy.agent.journal import Journal
from pyspark_energy.agent.rules import Rules
from pyspark_energy.agent.sampler import Sampler
from pyspark_energy.agent.server import Server
from pyspark_energy.agent.service import Service
from pyspark_energy.agent.systemd import Notifier
from pyspark_energy.formats.readings import Reading, joules_between
from pyspark_energy.hardware.host import HostMeters
from pyspark_energy.hardware.limits.host import discover

_STEER_S = 0.5


@contextmanager
def open_enforcer(
    host: HostMeters, state_dir: Path, package_watts: float | None = None
) -> Iterator[Enforcer]:
    """On leaving, it is an error if some limit is not as it was found."""
    with closing(Journal(state_dir, host.root)) as journal, closing(Audit(state_dir)) as audit:
        enforcer = Enforcer(discover(host, package_watts), journal, audit)
        yield enforcer
        unheld = journal.entries.keys() - {one.limiter.key for one in enforcer.held.copy().values()}
        if left := dict.fromkeys(unheld, "it does not answer") | enforcer.unrestored.copy():
            causes = "; ".join(f"{key}: {cause}" for key, cause in left.items())
            raise EnergyError(
                f"some limits are not restored ({causes}). They stay in {journal.path}: "
                "run `pyspark-energy release` when the cause is gone, or reboot."
            )


def restore_cpus(root: Path, state_dir: Path, reason: str) -> list[str]:
    """This comes before NVML is opened, which can hang."""
    with closing(Journal(state_dir, root)) as journal, closing(Audit(state_dir)) as audit:
        limiters = discover(HostMeters(root, gpus=False)) if journal.entries else {}
        return Enforcer(limiters, journal, audit).restore_present(reason)


def _keep_steering(sampler: Sampler, capping: Capping, stopped: threading.Event) -> None:
    before: dict[str, Reading] = {}
    then_s = time.monotonic()
    while not stopped.wait(_STEER_S):
        now, now_s = {reading.id: reading for reading in sampler.read()}, time.monotonic()
        joules = {id: joules_between(before.get(id), reading) for id, reading in now.items()}
        capping.steer({id: used / (now_s - then_s) for id, used in joules.items() if used})
        before, then_s = now, now_s


@contextmanager
def serving(sampler: Sampler, enforcer: Enforcer, rules: Rules, socket: Path) -> Iterator[None]:
    capping = Capping(enforcer, rules)
    stopped = threading.Event()
    with ExitStack() as stack:
        server = stack.enter_context(Server(socket, Service(sampler, capping)))
        stack.callback(socket.unlink, missing_ok=True)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        stack.callback(server.shutdown)
        sampler.start()
        stack.callback(sampler.stop)
        capping.start(stack.enter_context(closing(Notifier())).alive)
        stack.callback(capping.stop)
        if rules.capping:
            arguments = (sampler, capping, stopped)
            threading.Thread(target=_keep_steering, args=arguments, daemon=True).start()
            stack.callback(stopped.set)
        yield
