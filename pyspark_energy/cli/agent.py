"""`agent`: the host agent, in the foreground."""

from __future__ import annotations

import argparse
import signal
import sys
import threading
from pathlib import Path

from pyspark_energy.agent.sampler import Sampler
from pyspark_energy.agent.server import Server
from pyspark_energy.agent.service import Service
from pyspark_energy.cli import options
from pyspark_energy.hardware.host import HostMeters

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_socket(parser)
    options.add_sysfs_root(parser)


def run(args: argparse.Namespace) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    sampler = Sampler(HostMeters(args.sysfs_root))
    with Server(args.socket, Service(sampler)) as server:
        sampler.start()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = ", ".join(reading.name for reading in sampler.read()) or "nothing"
        print(f"Listening on {args.socket}; reading {names}.", file=sys.stderr, flush=True)
        signal.sigwait(_STOP_SIGNALS)
        server.shutdown()
        Path(args.socket).unlink(missing_ok=True)
    return 0
