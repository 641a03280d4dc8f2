"""Who is connected, and each client's share of the GPUs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from pyspark_energy.hardware import proc


@dataclass(eq=False)
class Client:
    """One connection. The ids are the kernel's word, not the client's."""

    pid: int
    uid: int
    gid: int
    assigned_gpus: set[str] = field(default_factory=set)


def gpu_share(client: Client, clients: Collection[Client], uuid: str, pids: set[int]) -> float:
    """An equal share among the board's users, so that the shares never add up to more than 1.

    A client uses a board that Spark assigned to it, or that one of its processes has opened.
    Processes of no client count as one more user.
    """
    by_pid = {other.pid: other for other in clients}
    users = {other for other in clients if uuid in other.assigned_gpus}
    strangers = False
    for pid in pids:
        chain = proc.lineage(pid)
        owner = next((by_pid[ancestor] for ancestor in chain if ancestor in by_pid), None)
        if owner:
            users.add(owner)
        # A process of another PID namespace has no lineage here, and may be a client's own.
        elif chain:
            strangers = True
    return 1 / (len(users) + strangers) if client in users else 0.0
