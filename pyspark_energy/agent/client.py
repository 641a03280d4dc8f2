"""The client's side of the agent's socket."""

from __future__ import annotations

import json
import math
import socket
import struct
import time
from pathlib import Path
from typing import Any

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.formats import wire


class AgentClient:
    """One connection. Caps asked for on it end when it closes."""

    def __init__(self, path: str | Path, timeout_s: float = 5.0) -> None:
        self._path, self._timeout_s = path, timeout_s
        self._epoch: str | None = None
        self._connect()

    def _connect(self) -> None:
        self._socket, self._asked_s = socket.socket(socket.AF_UNIX), time.monotonic()
        # With Python's own timeout, a full backlog would fail the call at once.
        patience = struct.pack("ll", math.ceil(self._timeout_s), 0)
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, patience)
            self._socket.connect(str(self._path))
            self._socket.settimeout(self._timeout_s)
        except OSError as error:
            self._socket.close()
            raise EnergyError(
                f"no agent answers on {self._path} ({error.strerror or error}). "
                "Start one with `pyspark-energy agent`."
            ) from None
        self._replies = self._socket.makefile("rb")

    def exchange(self, line: bytes) -> bytes:
        self._socket.sendall(line)
        return self._replies.readline(wire.MAX_LINE_BYTES)

    def ask(self, op: str, **fields: Any) -> dict[str, Any]:
        if time.monotonic() - self._asked_s > wire.IDLE_S / 2:
            self.close()
            self._connect()
        self._asked_s = time.monotonic()
        try:
            reply = json.loads(self.exchange(wire.encode({"op": op, **fields})))
        except OSError as error:
            raise EnergyError(f"the agent on {self._path} stopped answering ({error}).") from None
        except ValueError:
            reply = None
        if not isinstance(reply, dict) or reply.get("v") != wire.VERSION:
            raise EnergyError(f"the agent on {self._path} hung up or sent no valid reply.")
        if "error" in reply:
            raise EnergyError(f"the agent refused: {reply['error']}")
        self._epoch = self._epoch or reply.get("epoch")
        if reply.get("epoch", self._epoch) != self._epoch:
            raise EnergyError(f"the agent on {self._path} has restarted, and its counters with it.")
        return reply

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def __enter__(self) -> AgentClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
