import contextlib

import pytest

from pyspark_energy.agent.capping import Capping
from pyspark_energy.agent.clients import Client
from pyspark_energy.agent.daemon import open_enforcer
from pyspark_energy.agent.rules import Rules
from pyspark_energy.formats.wire import Request
from pyspark_energy.hardware.host import HostMeters
from testbed import nvml


class Bench:
    """The agent's capping on a sysfs tree, with a clock that the test moves."""

    def __init__(self, folder, stack):
        self.root, self.state = folder / "sys", folder / "state"
        self.now_s = 100.0
        self._stack = stack

    def open(self, package_watts=None, **rules):
        host = HostMeters(self.root)
        self.enforcer = self._stack.enter_context(open_enforcer(host, self.state, package_watts))
        rules = Rules(**{"capping": True, "foreign_cores": 9999, **rules})
        self.capping = Capping(self.enforcer, rules, clock=lambda: self.now_s)
        return self

    def client(self, uid=0, gid=0):
        return Client(1, uid, gid)

    def ask(self, client, caps, gpus=(), other_programs=None, **fields):
        return self.capping.renew(
            client, Request(caps=caps, **fields), set(gpus), other_programs or {}
        )

    def wait(self, seconds):
        self.now_s += seconds
        self.capping.tick()


@pytest.fixture
def bench(tmp_path, monkeypatch):
    nvml.install(monkeypatch, [])
    monkeypatch.setattr("pyspark_energy.agent.capping._REPLY_S", 30)  # this machine may be busy
    with contextlib.ExitStack() as stack:
        yield Bench(tmp_path, stack)
