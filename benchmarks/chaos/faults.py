"""One fault's outcome, and the table of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from testbed.commands import wait_until

PATIENCE_S = 30


@dataclass(frozen=True)
class Fault:
    name: str
    while_capped: bool
    restored_s: float | None
    """From the fault until every limit was as it began. None if that never came."""
    survived: bool | None = None
    """Whether the job ended well, where there is one and it can."""


def seconds_until(condition: Callable[[], bool], since_s: float) -> float | None:
    try:
        wait_until(condition, PATIENCE_S)
    except AssertionError:
        return None
    return time.monotonic() - since_s


def report(faults: Sequence[Fault]) -> bool:
    by_name = defaultdict(list)
    for fault in faults:
        by_name[fault.name].append(fault)
    print("Fault | Trials | While capped | Restored | Within, median / worst | Job survived")
    for name, own in sorted(by_name.items()):
        seconds = sorted(one.restored_s for one in own if one.restored_s is not None)
        within = f"{seconds[len(seconds) // 2]:.1f} / {seconds[-1]:.1f} s" if seconds else "never"
        survived = "" if own[0].survived is None else sum(one.survived for one in own)
        capped = sum(one.while_capped for one in own)
        print(name, len(own), capped, len(seconds), within, survived, sep=" | ")
    return all(one.restored_s is not None and one.survived is not False for one in faults)
