"""A real agent process, on a host with other users, a hung GPU or a watchdog."""

import contextlib
import json
import os
import resource
import signal
import socket
import time

import pytest

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.client import AgentClient
from pyspark_energy.formats import wire
from testbed import nvml_files
from testbed.commands import Agent, energy, short_folder, wait_until
from testbed.sysfs import cappable_zone, limit_w, put

CAPPER, STRANGER = 54320, 54321
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")


class Host:
    def __init__(self, folder, stack):
        folder.chmod(0o755)
        self.folder, self.stack = folder, stack
        self.package = cappable_zone(folder / "sys")
        self.env = nvml_files.install(folder / "gpu")

    def start(self, *flags):
        places = self.folder / "sys", self.folder / "s", self.folder / "state"
        flags += ("--allow-capping", "--allow-user", CAPPER, "--foreign-cores", 9999)
        self.agent = self.stack.enter_context(Agent(*places, *flags, env=self.env))
        return self

    def connect(self, uid=None):
        own = os.geteuid()
        os.seteuid(own if uid is None else uid)
        try:
            return self.stack.enter_context(AgentClient(self.agent.socket, timeout_s=30))
        finally:
            os.seteuid(own)

    @property
    def gpu_w(self):
        return int((self.folder / "gpu/limit").read_text()) / 1000


@pytest.fixture
def host():
    with short_folder() as folder, contextlib.ExitStack() as stack:
        yield Host(folder, stack)


@as_root
def test_floods_of_idle_connections_keep_no_cap_on_and_nobody_out(host):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    host.stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    holder = host.start().connect(CAPPER)
    holder.ask("read")
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, limits[1]), limits[1]))
    for uid in [0, *range(STRANGER, STRANGER + 4)]:
        for _ in range(260):
            host.connect(uid)
    holder.ask("read", caps={"package-0": 90})
    wait_until(lambda: limit_w(host.package) == 90)
    assert len(os.listdir(f"/proc/{host.agent.process.pid}/fd")) < 600
    assert host.connect().ask("release-all")["released"] == ["package-0"]
    assert limit_w(host.package) == 200
    host.connect(CAPPER).ask("read", caps={"package-0": 90})
    wait_until(lambda: limit_w(host.package) == 90)
    assert (host.agent.stop(), limit_w(host.package)) == (0, 200)


@as_root
def test_a_stranger_gets_a_reading_a_second_and_its_age(host):
    allowed, strangers = host.start().connect(CAPPER), [host.connect(STRANGER) for _ in range(2)]
    fine, coarse, began = set(), set(), time.monotonic()
    for step in range(20):
        put(host.package, energy_uj=step * 10**6)
        time.sleep(0.03)
        fine.add(allowed.ask("read")["devices"][0]["microjoules"])
        reply = strangers[step % 2].ask("status")
        coarse.add(reply["devices"][0]["microjoules"])
    assert len(coarse) <= 1 + time.monotonic() - began and len(fine) > 10
    assert "--allow-user" in reply["problems"][-1]["fix"]
    wait_until(lambda: strangers[0].ask("read").get("age", 0) > 100)


@as_root
def test_the_administrator_can_shut_strangers_out(host):
    assert host.start("--only-allowed").connect(CAPPER).ask("read")["devices"]
    with pytest.raises(EnergyError, match=f"does not serve user {STRANGER}"):
        host.connect(STRANGER).ask("read")


def test_a_hung_gpu_keeps_no_other_cap_on_and_is_restored_when_it_answers(host):
    holder = host.start().connect()
    holder.ask("read", caps={"package-0": 90, nvml_files.UUID: 150}, exclusive=True)
    (host.folder / "gpu/hung").touch()
    holder.close()
    wait_until(lambda: limit_w(host.package) == 200)
    other = host.connect()
    reply = other.ask("read", caps={"package-0": 80}, exclusive=True)
    assert ([one["id"] for one in reply["devices"]], limit_w(host.package)) == (["package-0"], 80)
    assert host.gpu_w == 150
    (host.folder / "gpu/hung").unlink()
    wait_until(lambda: host.gpu_w == 260)


def test_release_frees_the_cpus_before_it_waits_for_a_gpu(host):
    host.start().connect().ask("read", caps={"package-0": 90, nvml_files.UUID: 150}, exclusive=True)
    host.agent.kill()
    (host.folder / "gpu/hung").touch()
    done = energy("release", *host.agent.places, env=host.env)
    assert (done.returncode, limit_w(host.package)) == (2, 200)
    assert nvml_files.UUID in done.stderr
    (host.folder / "gpu/hung").unlink()
    assert energy("release", *host.agent.places, env=host.env).returncode == 0
    assert host.gpu_w == 260


def test_systemd_hears_from_the_agent_only_while_it_runs(host):
    systemd = host.stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"\0{host.folder}")
    systemd.settimeout(30)
    host.env["NOTIFY_SOCKET"] = f"@{host.folder}"
    host.start()
    assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1\nWATCHDOG=1", b"WATCHDOG=1"]
    host.agent.process.send_signal(signal.SIGSTOP)
    systemd.settimeout(1.5)
    with pytest.raises(TimeoutError):
        for _ in range(20):
            systemd.recv(99)
    host.agent.kill()


def test_an_idle_connection_is_closed_and_our_client_opens_another(host, monkeypatch):
    (host.folder / "gpu/sitecustomize.py").write_text(
        "from pyspark_energy.formats import wire; wire.IDLE_S = 0.3"
    )
    monkeypatch.setattr(wire, "IDLE_S", 0.3)
    client = host.start().connect()
    epoch = client.ask("read")["epoch"]
    with socket.socket(socket.AF_UNIX) as idle:
        idle.connect(str(host.agent.socket))
        assert idle.recv(1) == b""
    assert client.ask("read")["epoch"] == epoch
    host.agent.stop(), host.agent.start(), time.sleep(0.2)
    with pytest.raises(EnergyError, match="restarted"):
        client.ask("read")


def test_no_link_in_the_state_folder_is_followed(host):
    (state := host.folder / "state").mkdir()
    (victim := host.folder / "victim").write_text("mine")
    (state / "audit.log").symlink_to(victim)
    client = host.start().connect()
    (state / "journal.json").symlink_to(victim)
    client.ask("read", caps={"package-0": 90}, exclusive=True)
    assert "rapl:package-0" in json.loads((state / "journal.json").read_text())["limits"]
    assert victim.read_text() == "mine"
