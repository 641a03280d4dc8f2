"""Tells systemd that the agent is ready, and then that leases still expire. See sd_notify(3)."""

from __future__ import annotations

import contextlib
import os
import socket
import time

_PERIOD_S = 1.0


class Notifier:
    """It does nothing where systemd has not asked."""

    def __init__(self) -> None:
        name = os.getenv("NOTIFY_SOCKET", "")
        self._address = f"\0{name[1:]}" if name.startswith("@") else name
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._due_s = 0.0

    def alive(self) -> None:
        if self._address and time.monotonic() >= self._due_s:
            message = b"WATCHDOG=1" if self._due_s else b"READY=1\nWATCHDOG=1"
            with contextlib.suppress(OSError):
                self._socket.sendto(message, socket.MSG_DONTWAIT, self._address)
                self._due_s = time.monotonic() + _PERIOD_S

    def close(self) -> None:
        self._socket.close()
