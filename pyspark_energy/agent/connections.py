"""A bound on the agent's connections, which no user can turn against another."""

from __future__ import annotations

import contextlib
import os
import resource
import socket
import threading
from collections import Counter

from pyspark_energy.agent.clients import Client

MAX_TOTAL, MAX_PER_USER = 1024, 256
_RESERVE = 64
"""Descriptors for restores, the journal and the metrics."""
_CLOSE_S = 2.0


def affordable() -> int:
    """A connection takes one descriptor, and another while its thread reads a file."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    spare = limit - len(os.listdir("/proc/self/fd")) - _RESERVE
    return min(max(spare // 2, 2), MAX_TOTAL)


class Connections:
    """A newcomer always gets in, so that `release` does.

    It takes the place of the longest idle connection of the user who has most, and strangers give
    way before the users whom the administrator allows.
    """

    def __init__(self, total: int) -> None:
        self._total = total
        self.clients: dict[socket.socket, Client] = {}
        self._changed = threading.Condition()

    def admit(self, connection: socket.socket, client: Client) -> bool:
        with self._changed:
            if displaced := self._in_the_way(client.uid):
                with contextlib.suppress(OSError):
                    displaced.shutdown(socket.SHUT_RDWR)
                if not self._changed.wait_for(lambda: not self._in_the_way(client.uid), _CLOSE_S):
                    return False
            self.clients[connection] = client
            return True

    def remove(self, connection: socket.socket) -> None:
        with self._changed:
            self.clients.pop(connection, None)
            connection.close()
            self._changed.notify()

    def _in_the_way(self, uid: int) -> socket.socket | None:
        counts = Counter(client.uid for client in self.clients.values())
        at_own_limit = counts[uid] >= MAX_PER_USER
        if not at_own_limit and len(self.clients) < self._total:
            return None

        def rank(connection: socket.socket) -> tuple[bool, bool, int, float]:
            one = self.clients[connection]
            return at_own_limit and one.uid == uid, not one.allowed, counts[one.uid], -one.heard_s

        return max(self.clients, key=rank)
