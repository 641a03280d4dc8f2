"""The agent as systemd and Kubernetes start it: their very command lines, on a fake sysfs tree."""

import os
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from testbed import sysfs
from testbed.commands import CLI, short_folder, wait_until
from testbed.programs import program

yaml = pytest.importorskip("yaml")

UNIT = "pyspark-energy-agent.service"
INSTALLED = "/usr/local/bin/pyspark-energy"


@pytest.fixture
def host():
    """`root` stands for /. Every process that a test starts ends with it."""
    processes = []
    with short_folder() as root:
        zone = sysfs.cappable_zone(root / "sys")
        socket = root / "run/pyspark-energy/agent.sock"

        def start(command):
            processes.append(subprocess.Popen(command, start_new_session=True))
            return processes[-1]

        def start_and_cap(command):
            agent = start(command)
            wait_until(socket.is_socket)
            flags = ["--socket", socket, "--package", "0", "--watts", "90"]
            start([*CLI, "cap", *flags, "--", "sleep", "300"])
            wait_until(lambda: sysfs.limit_w(zone) == 90)
            return agent

        yield SimpleNamespace(
            root=root, zone=zone, socket=socket, start=start, start_and_cap=start_and_cap
        )
        for process in processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.fixture
def installed_unit(conf, tmp_path):
    text = (conf / "systemd" / UNIT).read_text().replace(INSTALLED, sys.executable)
    (tmp_path / UNIT).write_text(text)
    return tmp_path / UNIT


@pytest.mark.parametrize("with_metrics", [False, True])
def test_systemd_accepts_the_unit_and_finds_it_confined(conf, installed_unit, with_metrics):
    if with_metrics:
        folder = installed_unit.with_name(f"{UNIT}.d")
        folder.mkdir()
        (folder / "metrics.conf").write_text((conf / "systemd/metrics.conf").read_text())

    def analyze(*words):
        command = [program("systemd-analyze"), *words, installed_unit]
        return subprocess.run(command, capture_output=True, text=True)

    verified = analyze("verify")
    assert verified.returncode == 0
    assert UNIT not in verified.stderr
    rated = analyze("security", "--offline=true", "--threshold=35")
    assert rated.returncode == 0
    assert ("may allocate Internet sockets" in rated.stdout) == with_metrics


def test_systemd_accepts_the_power_save_units(conf, tmp_path):
    for unit in conf.glob("power-save/*.service"):
        text = re.sub(r"^(Exec\w+=)\S+", r"\1/bin/true", unit.read_text(), flags=re.M)
        (tmp_path / unit.name).write_text(text)
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert str(tmp_path) not in done.stderr


def test_no_units_state_folder_lies_in_anothers(conf):
    texts = "".join(unit.read_text() for unit in conf.glob("*/*.service"))
    tops = re.findall(r"^StateDirectory=([^/\n]+)", texts, re.M)
    assert len(set(tops)) == len(tops) == 2


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_unit_leaves_no_cap_however_the_agent_ends(conf, host, ending):
    before = sysfs.settings(host.root / "sys")
    paths = ["--socket", host.socket, "--state-dir", host.root / "state"]
    variables = {
        INSTALLED: CLI,
        "$AGENT_PATHS": [*paths, "--sysfs-root", host.root / "sys"],
        "$AGENT_FLAGS": ["--allow-capping"],
    }

    def command(key):
        words = re.search(f"^{key}=(.*)", (conf / "systemd" / UNIT).read_text(), re.M)[1].split()
        return [part for word in words for part in variables.get(word, [word])]

    agent = host.start_and_cap(command("ExecStart"))
    agent.send_signal(ending)
    agent.wait()
    assert sysfs.limit_w(host.zone) == (90 if ending == signal.SIGKILL else 200)
    subprocess.run(command("ExecStopPost"), check=True)
    assert sysfs.settings(host.root / "sys") == before


def test_the_next_pod_undoes_the_caps_of_one_that_was_killed(conf, host):
    text = (conf / "kubernetes/agent.yaml").read_text().replace("# - --allow", "- --allow")
    pod = list(yaml.safe_load_all(text))[1]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    on_host = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    mounts = {mount["mountPath"]: on_host[mount["name"]] for mount in container["volumeMounts"]}

    def outside(word):
        flag, _, path = word.partition("=/")
        if not path:
            return word
        [mount] = [mount for mount in mounts if f"/{path}".startswith(mount)]
        return f"{flag}={host.root}{mounts[mount]}{path[len(mount) - 1 :]}"

    assert container["command"][0] == "pyspark-energy"
    command = [*CLI, *container["command"][1:], *map(outside, container["args"])]
    agent = host.start_and_cap(command)
    agent.kill()
    agent.wait()
    assert sysfs.limit_w(host.zone) == 90
    host.start(command)
    wait_until(lambda: sysfs.limit_w(host.zone) == 200)
