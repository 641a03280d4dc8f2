"""`release`: end every cap on this host, whether or not the agent is alive."""

from __future__ import annotations

import argparse

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.client import AgentClient
from pyspark_energy.agent.daemon import open_enforcer, restore_cpus
from pyspark_energy.cli import options
from pyspark_energy.hardware.host import HostMeters


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_socket(parser)
    options.add_state_dir(parser)
    options.add_sysfs_root(parser)


def _from_journal(args: argparse.Namespace) -> list[str]:
    if not args.state_dir.is_dir():
        raise EnergyError(
            f"no agent answers on {args.socket}, and {args.state_dir} does not exist. If an agent "
            "ever ran here, give its --socket or --state-dir."
        )
    reason = "the release command"
    restored = restore_cpus(args.sysfs_root, args.state_dir, reason)
    with open_enforcer(HostMeters(args.sysfs_root), args.state_dir) as enforcer:
        return restored + enforcer.restore_unheld(reason)


def run(args: argparse.Namespace) -> int:
    try:
        agent = AgentClient(args.socket)
    except EnergyError:
        released = _from_journal(args)
    else:
        with agent:
            released = agent.ask("release-all")["released"]
    print(f"Released {', '.join(released)}." if released else "Nothing was capped.")
    return 0
