"""Whose the host's CPU load is. A cap would slow other programs without their consent."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from pyspark_energy.agent.cpu_history import CpuHistory
from pyspark_energy.agent.leases import Lease

_WORKING_CORES = 0.2
# A process that ends between two looks takes some CPU time with it.
_UNSEEN = 1.1


class Load:
    """What clients say of their CPU time counts only as far as their user's processes show it."""

    def __init__(self) -> None:
        self.host = CpuHistory()
        self._users: dict[int, CpuHistory] = {}
        self._totals: dict[int, float] = {}
        self._processes: Mapping[tuple[int, int], float] = {}

    def add(
        self, now_s: float, uids: Collection[int], processes: Mapping[tuple[int, int], float]
    ) -> None:
        totals = {uid: self._totals.get(uid, 0.0) for uid in uids}
        for key, cpu_s in processes.items():
            totals[key[0]] += max(cpu_s - self._processes.get(key, 0.0), 0.0)
        self._totals, self._processes = totals, processes
        self._users = {uid: self._users.get(uid) or CpuHistory() for uid in uids}
        for uid, history in self._users.items():
            history.add(now_s, totals[uid])

    def _seen(self, uid: int, now_s: float) -> float:
        return self._users[uid].cores(now_s) if uid in self._users else 0.0

    def at_work(self, leases: Collection[Lease], now_s: float) -> list[Lease]:
        """Those with a say in a CPU's cap. A stranger has one only while it uses the CPUs."""
        return [
            one for one in leases if one.trusted or self._seen(one.uid, now_s) >= _WORKING_CORES
        ]

    def foreign_cores(self, leases: Collection[Lease], now_s: float) -> float:
        by_user = defaultdict(list)
        for lease in leases:
            by_user[lease.uid].append(lease)
        explained = 0.0
        for uid, own in by_user.items():
            cores, seen = sum(one.cpu.cores(now_s) for one in own), self._seen(uid, now_s)
            if any(one.exclusive and one.caps for one in own):
                cores = max(cores, seen)
            is_checked = any(one.checkable and not one.operator for one in own)
            explained += min(cores, _UNSEEN * seen) if is_checked else cores
        return max(0.0, self.host.cores(now_s) - explained)
