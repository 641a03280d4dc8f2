"""The agent's Unix socket."""

from __future__ import annotations

import os
import socket
import socketserver
import stat
import struct
from pathlib import Path
from typing import Any

from pyspark_energy._util.errors import EnergyError
from pyspark_energy.agent.clients import Client
from pyspark_energy.agent.connections import Connections, affordable
from pyspark_energy.agent.service import Service
from pyspark_energy.formats import wire

_PEER_CREDENTIALS = struct.Struct("iII")


def _clear_stale(path: Path) -> None:
    """Remove the socket that a killed agent left, and nothing else."""
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if not stat.S_ISSOCK(mode):
        raise EnergyError(f"{path} exists and is not a socket. Choose another --socket.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise EnergyError(f"another agent is listening on {path}. One agent serves the whole host.")


class _Connection(socketserver.StreamRequestHandler):
    server: Server
    timeout = wire.IDLE_S

    def handle(self) -> None:
        client = self.server.connections.clients[self.connection]
        self.server.service.serve_client(client, self.rfile.readline, self.wfile.write)


class Server(socketserver.ThreadingUnixStreamServer):
    """Any local user may connect. What each may do follows from the kernel's word on who it is."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, path: Path, service: Service) -> None:
        if not hasattr(socket, "SO_PEERCRED"):
            raise EnergyError("the agent runs on Linux only.")
        self.service = service
        self.connections = Connections(affordable())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _clear_stale(path)
            super().__init__(str(path), _Connection)
            os.chmod(path, 0o666)
        except OSError as error:
            raise EnergyError(
                f"can't listen on {path}: {error.strerror or error}. "
                "Choose a short --socket path in a folder that you can write."
            ) from None

    def verify_request(self, request: Any, _: Any) -> bool:
        peer = request.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER_CREDENTIALS.size)
        return self.connections.admit(request, Client(*_PEER_CREDENTIALS.unpack(peer)))

    def close_request(self, request: Any) -> None:
        self.connections.remove(request)
