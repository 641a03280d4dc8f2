"""Which levers one run's log calls for, from the report's own advice."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from pyspark_energy._util.words import count, duration
from pyspark_energy.accounting.records import Advice, Application
from pyspark_energy.advice.finding import size
from pyspark_energy.advice.jvm import SHORT_JVM_MS
from pyspark_energy.advice.partitions import largest_shuffle
from pyspark_energy.eventlog.history import History
from pyspark_energy.eventlog.partitioning import CALLS_PYTHON
from pyspark_energy.eventlog.tuning import java_choices
from pyspark_energy.optimize import levers
from pyspark_energy.optimize.levers import LEVERS
from pyspark_energy.optimize.records import Offer

GROWTH, MAX_PARTITION_BYTES = 10, 256 * 2**20
"""Shuffle partitions stay under this size if the input grows by this much."""
BROADCAST_HEAP_SHARE, MAX_BROADCAST_MIB = 0.05, 256
OPEN_COST_KIB = 256
LISTING_WAVES = 4
PARALLEL_GC_HEAPS = range(2**30, 31 * 2**30)
"""A smaller heap has no room to spare, and a larger one pauses for too long."""
C1_SLOWDOWN = 3
"""Tasks without C2 may take this many times the CPU time that makes a job short."""

_LISTING = re.compile(r"Listing leaf files and directories for (\d{1,9}) paths")
_READS_FILES = re.compile(r"(parquet|load|json|csv|orc|text|table|sql) at ")
_DEFAULT_PARTITIONS = 200


@dataclass
class Evidence:
    offers: dict[str, Offer] = field(default_factory=dict)
    barred: dict[str, str] = field(default_factory=dict)
    """Why a lever may not be used, even if it has been."""
    overruled: dict[str, Offer] = field(default_factory=dict)
    """What would be offered, if the user had not chosen."""
    held: str | None = None
    """Why partition counts must stay as they are."""


def applied(history: History, app: Application) -> set[str]:
    """The levers that had an effect on this run."""
    names = {change.name for change in history.changes if change.state != "undone"}
    compiled = any(udf.runs_in == "jvm" for udf in app.udfs)
    return names & LEVERS.keys() - (set() if compiled else {levers.UDFS})


def read_evidence(history: History, app: Application, held: str | None = None) -> Evidence:
    """`held` is a reason from outside the log to leave partition counts alone."""
    found = Evidence(held=held or _dependence(history))
    advice = {one.kind: one for one in app.advice}
    offers = dict(_offers(history, app, advice, applied(history, app)))
    own = _users_choices(history)
    for name, lever in LEVERS.items():
        if lever.repartitions and found.held:
            found.barred[name] = f"partition counts could change the result: {found.held}"
        elif name in own:
            found.barred[name] = "the job has its own setting"
            found.overruled.update({name: offers[name]} if name in offers else {})
        elif name in offers:
            found.offers[name] = offers[name]
    found.barred |= _outgrown(history)
    for name in found.barred:
        found.offers.pop(name, None)
    return found


def _dependence(history: History) -> str | None:
    if history.dependence and not (history.dependence == CALLS_PYTHON and _all_compiled(history)):
        return history.dependence
    if not history.intact or history.end_ms is None:
        return "its log is not whole"
    if history.streams:
        return "it is a stream"
    if any(stage.site.estimator for stage in history.stages):
        return "it fits an MLlib model"
    for stage in history.stages:
        job = history.jobs.get(-1 if stage.job is None else stage.job)
        prepares = job and (_LISTING.match(job.name) or _READS_FILES.match(stage.name))
        if (job is None or job.query is None) and not prepares:
            return "it runs code on RDDs"
    return None


def _all_compiled(history: History) -> bool:
    """A compiled UDF has no state. A query's first plan shows Python's operator all the same."""
    ran = {op.variant for stage in history.stages for op in stage.operators if op.kind == "UDF"}
    return ran == {"compiled"} and all(udf.runs_in == "jvm" for udf in history.udfs)


def _users_choices(history: History) -> set[str]:
    made = [change for change in history.changes if change.state != "undone"]
    ours = {pair for change in made for pair in change.settings.items()}
    flags = " ".join(host.java_flags for host in history.samples.hosts.values())
    in_java = (history.settings.java_choices | java_choices(flags)) - {one.name for one in made}
    return levers.chosen_by(history.tunables - ours) | in_java


def _slots(history: History) -> int:
    """The most that it held at once."""
    starts = [(one.start_ms or 0, one.cores) for one in history.executors]
    ends = [(one.end_ms, -one.cores) for one in history.executors if one.end_ms]
    held = np.cumsum([0, *(cores for _, cores in sorted(starts + ends))])
    return max(math.ceil(held.max() / history.settings.task_cpus), 1)


def _partitions(history: History) -> int:
    slots = _slots(history)
    waves = GROWTH * largest_shuffle(history) / MAX_PARTITION_BYTES / slots
    return slots * max(math.ceil(waves), 2)


def _heap(history: History) -> int:
    settings = history.settings
    return min(heap or 2**30 for heap in (settings.driver_memory_bytes, settings.heap_bytes))


def _outgrown(history: History) -> dict[str, str]:
    reasons = {}
    if 2 * _partitions(history) > _DEFAULT_PARTITIONS:
        reasons[levers.PARTITIONS] = f"its largest shuffle is {size(largest_shuffle(history))}"
    task_ms = float(np.nansum(history.tasks["cpu_ms"])) / _slots(history)
    if task_ms > C1_SLOWDOWN * SHORT_JVM_MS:
        reasons[levers.JIT] = f"each slot's tasks take {duration(task_ms)} of CPU time"
    heaps = (history.settings.driver_memory_bytes, history.settings.heap_bytes)
    if history.streams or any((heap or 2**30) not in PARALLEL_GC_HEAPS for heap in heaps):
        reasons[levers.COLLECTOR] = "it is a stream, or its heap is under 1 GiB or over 30 GiB"
    return reasons


def _offers(
    history: History, app: Application, advice: dict[str, Advice], used: Collection[str]
) -> Iterator[tuple[str, Offer]]:
    run_time = duration(app.accounted_end_ms - app.accounted_start_ms)
    slots = _slots(history)
    yield levers.ARCHIVE, Offer("Its driver loads Spark's classes anew in every run.")
    yield levers.COLLECTOR, Offer(f"It is a batch job of {run_time}, which needs no short pauses.")
    if compiled := [udf.name for udf in app.udfs if udf.runs_in == "jvm"]:
        yield levers.UDFS, Offer(f"These Python UDFs compile: {', '.join(compiled[:10])}.")
    elif found := advice.get("python_udf"):
        yield levers.UDFS, Offer(found.evidence)
    if (found := advice.get("shuffle_partitions")) or levers.PARTITIONS in used:
        now = (
            f"Its largest shuffle is {size(largest_shuffle(history))}, for {count(slots, 'slot')}."
        )
        yield levers.PARTITIONS, Offer(found.evidence if found else now, [_partitions(history)])
    listed = (_LISTING.match(job.name) for job in history.jobs.values())
    paths = max((int(match[1]) for match in listed if match), default=0)
    if paths > 4 * LISTING_WAVES * slots:
        listing = f"It lists {paths:,} paths, for which Spark starts a task each."
        yield levers.LISTING, Offer(listing, [LISTING_WAVES * slots])
    if found := advice.get("small_files"):
        yield levers.SPLITS, Offer(found.evidence, [OPEN_COST_KIB])
    if found := advice.get("start_up"):
        yield levers.JIT, Offer(found.evidence)
    if found := advice.get("broadcast_join"):
        mib = min(int(BROADCAST_HEAP_SHARE * _heap(history) / 2**20), MAX_BROADCAST_MIB)
        yield levers.BROADCAST, Offer(found.evidence, [max(mib, 10)])
    if found := advice.get("mllib_kmeans"):
        yield levers.MLLIB, Offer(found.evidence)
    if any(op.variant == "parquet" for stage in history.stages for op in stage.scans):
        yield levers.COMET, Offer("Its queries read Parquet files.")
    idle = (advice.get(kind) for kind in ("idle_executors", "busy_driver", "empty_slots"))
    if (found := next(filter(None, idle), None)) and not (
        history.settings.local or history.streams
    ):
        timeout = found.settings.get("spark.dynamicAllocation.executorIdleTimeout", "60s")
        each = max((one.cores for one in history.executors), default=1) or 1
        executors = math.ceil(slots * history.settings.task_cpus / each)
        yield levers.ALLOCATION, Offer(found.evidence, [int(timeout[:-1]), executors])
