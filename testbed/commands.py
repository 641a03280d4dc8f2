"""Running `pyspark-energy` as a user does, and waiting for things."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLI = [sys.executable, "-m", "pyspark_energy"]


def energy(*words, env=None, **options):
    command = [*CLI, *map(str, words)]
    env = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=env, **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up after {seconds} s"
        time.sleep(0.02)
    return result


def free_ports(count):
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


def printed_results(output):
    """What an application printed as `RESULT {json}` lines, merged."""
    lines = (line[7:] for line in output.splitlines() if line.startswith("RESULT "))
    return {key: value for line in lines for key, value in json.loads(line).items()}


def conf_flags(settings):
    return [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]


@contextlib.contextmanager
def short_folder():
    """A socket's path must fit in 107 bytes, which pytest's folders don't promise."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


class Agent:
    """A real agent process on a sysfs tree. It can be killed and started again."""

    def __init__(self, root, socket_path, state_dir, *flags, env=None):
        self.socket, self.state_dir = Path(socket_path), Path(state_dir)
        self.places = ["--socket", self.socket, "--state-dir", self.state_dir, "--sysfs-root", root]
        self._flags, self._env = flags, env or {}
        self.process = None

    def _answers(self):
        assert self.process.poll() is None, "the agent exited"
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def start(self):
        command = [*CLI, "agent", *map(str, [*self.places, *self._flags])]
        self.process = subprocess.Popen(
            command, stderr=subprocess.DEVNULL, env=os.environ | self._env
        )
        wait_until(self._answers)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
