"""Bytes moved and time to enter power save, on real HDFS and a real standalone cluster.

    python -m benchmarks.power_save_transfer

Four of six big hosts are suspended, two from each rack: their workers and DataNodes are ended.
Files have three replicas. Bytes moved are the replica files that appear on the DataNodes' disks.
"""

import argparse
import random
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import wait_until
from tests.support.hdfs import LOW_POWER, Hdfs
from tests.support.power_site import PowerSite

MIB = 2**20
FILES = 8
BIG = [f"127.0.0.{number}" for number in range(2, 8)]
KEPT, LEAVING = BIG[:2], BIG[2:]
SMALL, SUBSTITUTE = "127.0.0.8", "127.0.0.9"


@dataclass(frozen=True)
class Strategy:
    covered_files: int
    """Those written under the policy. The rest are older."""
    substitute: bool
    min_replicas: int = 1


STRATEGIES = {
    "prePSM": Strategy(FILES, substitute=False),
    "postPSM": Strategy(0, substitute=True),
    "hybrid": Strategy(FILES // 2, substitute=True),
    "full": Strategy(0, substitute=True, min_replicas=3),
}


def enter(strategy, folder, args):
    """MiB moved, and seconds from the command's start to its exit."""
    racks = {host: f"/rack-{number % 2}" for number, host in enumerate(BIG)}
    racks |= {SMALL: LOW_POWER} if strategy.covered_files else {}
    substitutes = [SUBSTITUTE] if strategy.substitute else []
    racks |= dict.fromkeys(substitutes, "/substitutes")
    sleepers = [*LEAVING, *substitutes]
    settings = {
        "dfs.blocksize": MIB,
        "dfs.namenode.maintenance.replication.min": strategy.min_replicas,
        "dfs.energy.maintenance.bytes-per-second": args.mib_per_s * MIB,
    }
    hosts = {"workers": [KEPT[0], *sleepers], "sleepers": sleepers}
    source = folder / "source"
    source.write_bytes(random.Random(1).randbytes(args.mib * MIB // FILES))
    with (
        Hdfs(folder / "hdfs", racks, apart=sleepers, settings=settings) as hdfs,
        PowerSite(folder, hdfs, BIG, [h for h in racks if h not in BIG], **hosts) as site,
    ):
        site.configure(hdfs={"min_replicas": strategy.min_replicas})
        for host in substitutes:
            hdfs.put_to_sleep(host)
        site.spark.start_workers([KEPT[0], *LEAVING])
        for number in range(FILES):
            hdfs.use_policy(number < strategy.covered_files)
            hdfs.fs.copyFromLocalFile(hdfs.path(str(source)), hdfs.path(f"/{number}"))
        # Every strategy copies at the same rate, which the policy enforces.
        hdfs.use_policy(True)
        wait_until(lambda: sum(hdfs.replica_files().values()) == 3 * FILES * source.stat().st_size)
        before = hdfs.replica_files()
        words = ["--suspend", len(LEAVING), "--keep", KEPT[0], "--keep", KEPT[1]]
        words += ["--alpha", len(LEAVING)] if substitutes else []
        started = time.perf_counter()
        plan = site.must("enter", *words, "--max-copy-gb", 100, "--yes")
        seconds = time.perf_counter() - started
        moved = sum(size for key, size in hdfs.replica_files().items() if key not in before)
        assert not any(map(site.is_running, LEAVING))
        assert moved >= plan["copy_bytes"]
        for number in range(FILES):
            copy = folder / "copy"
            hdfs.fs.copyToLocalFile(False, hdfs.path(f"/{number}"), hdfs.path(str(copy)), True)
            assert copy.read_bytes() == source.read_bytes()
    print(f"  planned {plan['copy_bytes'] / MIB:.0f} MiB, moved {moved / MIB:.0f} MiB", flush=True)
    return moved / MIB, seconds


def spread(values):
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.1f}" + (f" ({low:.1f} to {high:.1f})" if len(values) > 1 else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=192, help="of data, before replication")
    parser.add_argument("--mib-per-s", type=int, default=20, help="the limit on copying")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    args = parser.parse_args()
    moved = {}
    for name in args.only:
        runs = []
        for _ in range(args.runs):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(enter(STRATEGIES[name], Path(folder), args))
        mib, seconds = zip(*runs, strict=True)
        moved[name] = statistics.median(mib)
        print(f"{name:8} {spread(mib)} MiB moved, {spread(seconds)} s to enter", flush=True)
    if {"hybrid", "full"} <= moved.keys():
        print(f"The hybrid moves {moved['hybrid'] / moved['full']:.1%} of full re-replication.")


if __name__ == "__main__":
    main()
