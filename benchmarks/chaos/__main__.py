"""Kill and hang each part of capping at random moments, and check that no host stays capped.

    unshare --mount python -m benchmarks.chaos [--faults 1000] [--applications 17] [--seed 1]

It needs root, to mount small disks. Agents and Spark are real, and the hardware is plain files.
Exits with status 1 if a limit is left changed, or a job that should survive doesn't.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.chaos import host, spark
from benchmarks.chaos.faults import report

HOSTS = 4


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--faults", type=int, default=1000, help="of agents and their clients")
    parser.add_argument("--applications", type=int, default=17, help="each meets eight faults")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    shares = [len(range(number, args.faults, HOSTS)) for number in range(HOSTS)]
    runs = [host.run(trials, HOSTS * args.seed + number) for number, trials in enumerate(shares)]
    runs.append(spark.run(args.applications, args.seed))
    with ThreadPoolExecutor(len(runs)) as pool:
        return 0 if report([fault for own in pool.map(list, runs) for fault in own]) else 1


if __name__ == "__main__":
    raise SystemExit(main())
