"""Answers clients' requests, whichever way they arrive."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from pyspark_energy.agent.clients import Client, gpu_share
from pyspark_energy.agent.sampler import Sampler
from pyspark_energy.hardware import nvml
from pyspark_energy.model import wire

# A client that floods the agent is slowed to this, which leaves time for the others.
_MIN_REQUEST_GAP_S = 0.005


class Service:
    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._clients: set[Client] = set()
        self._lock = threading.Lock()

    def converse(
        self, client: Client, read_line: Callable[[int], bytes], write: Callable[[bytes], object]
    ) -> None:
        """Serve one client until it leaves."""
        with self._lock:
            self._clients.add(client)
        try:
            while line := read_line(wire.MAX_LINE_BYTES):
                if not line.endswith(b"\n"):
                    write(wire.encode({"error": "the request is too long or cut short"}))
                    return
                try:
                    reply = self._answer(client, wire.decode_request(line))
                except wire.BadRequest as error:
                    reply = {"error": str(error)}
                write(wire.encode(reply))
                time.sleep(_MIN_REQUEST_GAP_S)
        except OSError:
            pass  # the client died mid-sentence
        finally:
            with self._lock:
                self._clients.discard(client)

    def _answer(self, client: Client, request: wire.Request) -> dict[str, Any]:
        sampler = self._sampler
        reply = {
            "machine": sampler.machine,
            "epoch": sampler.epoch,
            "emulated": sampler.host.emulated,
            "devices": self._devices(client, request),
        }
        if request.op == "status":
            reply["problems"] = [asdict(problem) for problem in sampler.problems()]
        return reply

    def _devices(self, client: Client, request: wire.Request) -> list[dict[str, Any]]:
        devices = {reading.id: reading.to_wire() for reading in self._sampler.read()}
        boards = self._sampler.host.boards
        client.assigned_gpus = nvml.assigned_boards(boards, request.gpus, request.visible)
        with self._lock:
            clients = list(self._clients)
        for board in boards:
            if board.uuid in devices:
                share = gpu_share(client, clients, board.uuid, board.process_ids())
                devices[board.uuid]["share"] = share
        return list(devices.values())
