#!/usr/bin/env python3
"""Run a Spark standalone cluster on this machine, until Ctrl-C.

The master and each worker are separate processes. Worker N has the host name 127.0.0.(N+1), so
Spark treats the workers as different hosts. The master's URL is printed once all have registered:

    python scripts/local_cluster.py --workers 2
    pyspark-energy submit --master spark://127.0.0.1:PORT job.py

On macOS, first add the addresses: `sudo ifconfig lo0 alias 127.0.0.2`, and so on.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pyspark_energy.bridge.runtime import find_java, find_spark
from pyspark_energy.model.errors import EnergyError

START_LIMIT_S = 180
# The daemons do almost nothing, so they start sooner without the optimising compiler.
DAEMON_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.master.rest.enabled=false"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._spark = find_spark()
        find_java(self._spark)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, workers: int, cores: int, memory: str, port: int) -> str:
        url = f"spark://127.0.0.1:{port}"
        self._launch("master", "master.Master", "127.0.0.1", ["--port", str(port)])
        self._await("master", "I have been elected leader")
        names = [f"worker-{number}" for number in range(1, workers + 1)]
        for number, name in enumerate(names, start=2):
            flags = ["--cores", str(cores), "--memory", memory]
            flags += ["--work-dir", str(self._folder / name), url]
            self._launch(name, "worker.Worker", f"127.0.0.{number}", flags)
        for name in names:
            self._await(name, "Successfully registered with master")
        return url

    def _launch(self, name: str, main_class: str, host: str, flags: list[str]) -> None:
        env = {
            "PYSPARK_PYTHON": sys.executable,
            **os.environ,
            "SPARK_HOME": str(self._spark.home),
            # Without this, a worker of pip's Spark can't start executors.
            "SPARK_SCALA_VERSION": self._spark.scala,
            "SPARK_LOCAL_IP": host,
            "SPARK_LOCAL_HOSTNAME": host,
            "SPARK_CONF_DIR": str(self._folder),
            "SPARK_DAEMON_JAVA_OPTS": DAEMON_OPTIONS,
        }
        command = [
            str(self._spark.home / "bin/spark-class"),
            f"org.apache.spark.deploy.{main_class}",
        ]
        with (self._folder / f"{name}.log").open("wb") as log:
            self._processes[name] = subprocess.Popen(
                [*command, "--host", host, "--webui-port", "0", *flags],
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _await(self, name: str, line: str) -> None:
        log = self._folder / f"{name}.log"
        deadline = time.monotonic() + START_LIMIT_S
        while line not in (text := log.read_text(errors="replace")):
            if self._processes[name].poll() is not None or time.monotonic() > deadline:
                raise EnergyError(f"the {name} did not start. Its log ends:\n{text[-2000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Ends each daemon's process group, which holds a worker's executors too."""
        for process in self._processes.values():
            process.terminate()
        for process in self._processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(15)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--workers", type=int, choices=range(1, 251), default=2, metavar="N")
    parser.add_argument("--cores", type=int, default=1, help="for each worker (default: 1)")
    parser.add_argument("--memory", default="2g", help="for each worker (default: 2g)")
    parser.add_argument("--port", type=int, help="the master's (default: a free one)")
    parser.add_argument("--folder", type=Path, help="for logs (default: a temporary one)")
    args = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        folder = args.folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        try:
            cluster = Cluster(folder.absolute())
            stack.callback(cluster.stop)
            url = cluster.start(args.workers, args.cores, args.memory, args.port or _free_port())
        except EnergyError as error:
            sys.exit(f"local_cluster: {error}")
        print(f"Logs are in {folder}. Ctrl-C stops the cluster.", file=sys.stderr)
        print(url, flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    main()
