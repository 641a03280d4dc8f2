"""The agent, `cap` and `release` as real processes."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyspark_energy.agent.client import AgentClient
from pyspark_energy.formats import wire
from pyspark_energy.spark import jar
from testbed.commands import CLI, Agent, energy, short_folder, wait_until
from testbed.sysfs import cappable_zone, limit_w, put, settings


@pytest.fixture
def package(tmp_path):
    return cappable_zone(tmp_path / "sys")


@pytest.fixture
def agent(tmp_path, package):
    found = settings(tmp_path / "sys")
    with short_folder() as folder:
        with Agent(tmp_path / "sys", folder / "s", tmp_path / "state", "--allow-capping") as agent:
            yield agent
        assert settings(tmp_path / "sys") == found


def cap(agent, *command, watts=90, package=0):
    return ["cap", "--socket", agent.socket, "--package", package, "--watts", watts, "--", *command]


@contextlib.contextmanager
def held_cap(agent, package):
    """`cap` around a command that ends when the test does."""
    command = [*CLI, *map(str, cap(agent, "cat"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as holder:
        wait_until(lambda: limit_w(package) == 90)
        yield holder


def test_cap_holds_while_the_command_runs_and_keeps_its_status(agent, package):
    limit = package / "constraint_1_power_limit_uw"
    done = energy(*cap(agent, "sh", "-c", 'cat "$0"; exit 7', limit))
    assert (done.returncode, done.stdout, limit_w(package)) == (7, "90000000\n", 200)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [({"watts": 5}, "floor"), ({"watts": 5000}, "200 W"), ({"package": 4}, "package-0")],
)
def test_a_cap_that_cannot_be_held_does_not_run_the_command(agent, flags, cause):
    done = energy(*cap(agent, "echo", "ran", **flags))
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


def test_a_killed_client_loses_its_cap(agent, package):
    with held_cap(agent, package) as holder:
        holder.kill()
        wait_until(lambda: limit_w(package) == 200, seconds=4)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signalled_agent_restores_before_it_exits(agent, package, number):
    with held_cap(agent, package):
        agent.process.send_signal(number)
        assert agent.process.wait(30) == 0
        assert limit_w(package) == 200
        assert not agent.socket.exists()


def test_a_killed_agent_restores_when_it_starts_again(agent, package):
    with held_cap(agent, package) as holder:
        holder.stderr.readline()
        agent.kill()
        assert limit_w(package) == 90
        agent.start()
        assert limit_w(package) == 200
        assert b"no longer held" in holder.stderr.readline()
    assert holder.returncode == 0


@pytest.mark.parametrize("agent_alive", [True, False])
def test_release_works_with_or_without_the_agent(agent, package, agent_alive):
    with held_cap(agent, package):
        if not agent_alive:
            agent.kill()
        assert "package-0" in energy("release", *agent.places).stdout
        assert limit_w(package) == 200


def test_a_second_agent_is_refused_and_disturbs_nothing(agent, package):
    with held_cap(agent, package):
        done = energy("agent", *agent.places)
        assert (done.returncode, limit_w(package)) == (2, 90)
        assert "another agent" in done.stderr


def test_bad_clients_neither_stop_the_agent_nor_hold_up_a_good_one(agent, package):
    lines = [b"\xff\x00\n", b"[" * 60_000 + b"\n", b'{"v":9}\n', b"x" * 70_000]
    lines += [
        wire.encode({"op": "read", "caps": {"package-0": w}}) for w in (-1, "9", float("nan"))
    ]
    with contextlib.ExitStack() as stack:
        for line in lines:
            assert "error" in json.loads(
                stack.enter_context(AgentClient(agent.socket)).exchange(line)
            )
        for chatter in (b'{"v":1', wire.encode({"op": "status", "tenant": False}) * 1000):
            rude = stack.enter_context(socket.socket(socket.AF_UNIX))
            rude.connect(str(agent.socket))
            rude.sendall(chatter)  # and never reads
        good = stack.enter_context(AgentClient(agent.socket))
        assert "no such" in good.ask("read", caps={"../../enabled": 50})["refused"]
        put(package, energy_uj=4_000_000)
        wait_until(lambda: good.ask("read")["devices"][0]["microjoules"] == 4_000_000)
        good.ask("read", caps={"package-0": 70}, exclusive=True)
        entry = json.loads((agent.state_dir / "audit.log").read_text().splitlines()[-1])
        assert entry["by"] == [{"uid": os.getuid(), "pid": os.getpid()}]


def test_an_executors_own_agent_runs_on_python_3_9(tmp_path, package):
    for name, text in jar._agent_files().items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    options = {"env": os.environ | {"PYENV_VERSION": "3.9"}, "capture_output": True}
    if subprocess.run("python3.9 -V", shell=True, **options).returncode:
        pytest.skip("there is no Python 3.9")
    command = ["python3.9", "-m", "pyspark_energy.agent.private", "read", tmp_path / "sys"]
    request = wire.encode({"op": "read"})
    done = subprocess.run(command, cwd=tmp_path / "python", input=request, **options)
    assert b'"package-0"' in done.stdout, done.stderr


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)


@given(
    st.dictionaries(st.sampled_from(["op", "gpus", "visible", "caps", "cpuMs", "tenant"]), values)
)
def test_any_message_is_understood_or_refused(fields):
    with contextlib.suppress(wire.BadRequest):
        request = wire.decode_request(wire.encode({"op": "read", **fields}))
        assert request.op in wire.OPERATIONS
        assert all(0 < watts < 1e6 for watts in request.caps.values())
