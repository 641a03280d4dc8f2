"""`agent`: the host agent, in the foreground."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

from pyspark_energy._util.errors import EnergyError
from pyspark_energy._util.flag_types import positive
from pyspark_energy.agent import daemon
from pyspark_energy.agent.enforcer import Enforcer
from pyspark_energy.agent.exporters import Address, file_exporter, http_exporter
from pyspark_energy.agent.metrics import AgentMetrics
from pyspark_energy.agent.rules import Rules, group_ids, user_ids
from pyspark_energy.agent.sampler import Sampler
from pyspark_energy.cli import options
from pyspark_energy.hardware.host import HostMeters

_LEFT = "an earlier agent left it"
_STOP_SIGNALS = {
    *(signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM),
}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_socket(parser)
    options.add_state_dir(parser)
    options.add_sysfs_root(parser)
    add = parser.add_argument_group("users, beside root and the agent's own").add_argument
    for flag, text in (
        ("--allow-user", "this user gets fine readings, and may cap where capping is allowed"),
        ("--allow-group", "and this group"),
        ("--operator-group", "this group may also override and release other users' caps"),
    ):
        add(flag, action="append", default=[], metavar="NAME", help=text)
    add("--only-allowed", action="store_true", help="refuse the rest, who get a reading a second")
    add = parser.add_argument_group("capping").add_argument
    add("--allow-capping", action="store_true", help="let the allowed users set caps")
    add(
        "--floor-percent",
        type=positive,
        default=Rules.floor_percent,
        metavar="P",
        help="no cap goes below this share of a device's rated power (default: %(default)g)",
    )
    add(
        "--floor-watts",
        type=positive,
        default=Rules.floor_watts,
        metavar="W",
        help="nor below this (default: %(default)g)",
    )
    add(
        "--foreign-cores",
        type=positive,
        metavar="N",
        help="other programs' CPU load that vetoes an application's cap "
        "(default: 5%% of the CPUs, and at least 0.5)",
    )
    add(
        "--package-watts",
        type=positive,
        metavar="W",
        help="a package's draw at full speed, for cpufreq on a host that publishes no TDP",
    )
    add = parser.add_argument_group("Prometheus metrics, off by default").add_argument
    add("--metrics-address", metavar="HOST:PORT", help="serve them here, at /metrics")
    add(
        "--metrics-file",
        type=Path,
        metavar="FILE.prom",
        help="keep them in this file, for node_exporter's textfile collector",
    )


def _rules(args: argparse.Namespace) -> Rules:
    if args.floor_percent > 100:
        raise EnergyError("--floor-percent can't be above 100.")
    return Rules(
        args.allow_capping,
        user_ids(args.allow_user),
        group_ids("--allow-group", args.allow_group),
        args.floor_percent,
        args.floor_watts,
        args.foreign_cores,
        group_ids("--operator-group", args.operator_group),
        args.only_allowed,
    )


def _stop_when_a_keeper_dies(crashes: list[str]) -> None:
    """Without the thread that ends leases, a cap could stay for ever."""

    def stop(failure: threading.ExceptHookArgs) -> None:
        crashes.append(repr(failure.exc_value))
        os.kill(os.getpid(), signal.SIGTERM)

    threading.excepthook = stop


def _exporters(args: argparse.Namespace, sampler: Sampler, enforcer: Enforcer) -> ExitStack:
    with ExitStack() as stack:
        if args.metrics_address is not None or args.metrics_file:
            metrics = AgentMetrics(sampler, enforcer, args.allow_capping)
            if args.metrics_address is not None:
                address = Address.parse(args.metrics_address)
                stack.enter_context(http_exporter(address, metrics.recent))
            if args.metrics_file:
                stack.enter_context(file_exporter(args.metrics_file, metrics.current))
        return stack.pop_all()


def run(args: argparse.Namespace) -> int:
    rules = _rules(args)
    crashes: list[str] = []
    _stop_when_a_keeper_dies(crashes)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    restored = daemon.restore_cpus(args.sysfs_root, args.state_dir, _LEFT)
    sampler = Sampler(HostMeters(args.sysfs_root))
    with daemon.open_enforcer(sampler.host, args.state_dir, args.package_watts) as enforcer:
        for key in restored + enforcer.restore_unheld(_LEFT):
            print(f"Restored {key}, which an earlier agent left capped.", file=sys.stderr)
        # In this order, no fault of an exporter comes before a limit's restoring.
        with (
            _exporters(args, sampler, enforcer),
            daemon.serving(sampler, enforcer, rules, args.socket),
        ):
            names = ", ".join(reading.label for reading in sampler.read()) or "nothing"
            state = "allowed" if rules.capping else "off"
            print(f"Listening on {args.socket}; reading {names}; capping {state}.", file=sys.stderr)
            signal.sigwait(_STOP_SIGNALS)
    if crashes:
        raise EnergyError(f"the agent released its caps and stopped after a fault: {crashes[0]}")
    return 0
