"""The Phadoop thesis's Figures 6.1 to 6.3, from the three modes on the emulated rig."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from statistics import median

from benchmarks import phadoop_modes
from benchmarks.phadoop_modes import CACHING, PLAIN, POWER_SAVING
from testbed import cap_curves

# Each column: what is compared, the mode, and the mode that it is set against.
COLUMNS = {
    "Task time: caching over plain": ("task_seconds", CACHING, PLAIN),
    "Energy: power-saving over plain": ("joules", POWER_SAVING, PLAIN),
    "Job time: power-saving over caching": ("seconds", POWER_SAVING, CACHING),
}
PAPER = {
    "spmm": ("-66%", "-11% to -30%", "up to +30%"),
    "k-means": ("-90%", "down to -17%", "up to +29%"),
    "bmm": ("-53%", "-25% to -42%", "up to +27%"),
}


def lines(args: argparse.Namespace) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        curves = args.curves or cap_curves.write_csv(Path(folder, "c.csv"), cap_curves.SERVER)
        flags = {"curves": curves, "source": args.source, "workload": args.workload}
        flags |= {"repeats": args.repeats, "scale": args.scale}
        chosen = phadoop_modes.parse([f"--{key}={value}" for key, value in flags.items() if value])
        with phadoop_modes.cluster(chosen) as (settings, rig):
            results = phadoop_modes.compare(chosen, settings, rig)
    if not phadoop_modes.report(chosen.jobs, results):
        raise SystemExit(1)

    def change(job: str, what: str, mode: str, against: str) -> str:
        ours, base = (median(map(attrgetter(what), results[job, m])) for m in (mode, against))
        return f"{ours / base - 1:+.0%}"

    curve = "a measured" if args.curves else "a made-up"
    yield f"\nPhadoop, Figures 6.1 to 6.3. Our hosts follow {curve} cap curve.\n"
    yield f"| Workload | Figures | {' | '.join(COLUMNS)} |"
    yield "|---" * (2 + len(COLUMNS)) + "|"
    for job, figures in PAPER.items():
        yield f"| {job} | The thesis's | {' | '.join(figures)} |"
        yield f"| | Ours, emulated | {' | '.join(change(job, *c) for c in COLUMNS.values())} |"
