"""Put DataNodes into maintenance state and take them out, in the NameNode's JSON `dfs.hosts`."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec

from pyspark_energy._util.atomic import replace_file
from pyspark_energy._util.errors import EnergyError
from pyspark_energy._util.text_files import read_text
from pyspark_energy.power_save.hdfs.name_node import IN_MAINTENANCE, NORMAL, DataNode
from pyspark_energy.power_save.plan.hosts import addresses_of

Entry = dict[str, Any]

_STATE = "adminState"
# If maintenance expires while a node sleeps, the NameNode copies all of its blocks.
_EXPIRY = "maintenanceExpireTimeInMS"


class _ValidEntry(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """A NameNode that can't parse the file takes every node out of maintenance."""

    host_name: str
    port: int = 0
    upgrade_domain: str | None = None
    admin_state: Literal[
        "NORMAL",
        "DECOMMISSION_INPROGRESS",
        "DECOMMISSIONED",
        "ENTERING_MAINTENANCE",
        "IN_MAINTENANCE",
    ] = "NORMAL"
    expiry: int = msgspec.field(default=0, name=_EXPIRY)


def _state(entry: Entry) -> str:
    return entry.get(_STATE, NORMAL)


class HostsFile:
    """An entry in the normal state makes the file a list of the only nodes that may join."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._entries: list[Entry] = json.loads(read_text(path).strip() or "[]")
            msgspec.convert(self._entries, list[_ValidEntry], strict=False)
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise EnergyError(
                f"{path} is not a JSON hosts file of HDFS ({error}); it should look like "
                '[{"hostName": "big-1"}], or [] to admit every node'
            ) from None
        self._addresses: dict[str, set[str]] = {}

    def check_writable(self) -> None:
        if not os.access(self._target().parent, os.W_OK):
            raise EnergyError(
                f"cannot replace {self._path}; run as a user who may write its folder"
            )

    def _target(self) -> Path:
        """Hadoop's settings are often links. Another user's could lead to any file of ours."""
        path = self._path
        while path.is_symlink() and path.exists():
            if path.lstat().st_uid not in (0, os.geteuid()):
                raise EnergyError(f"{path} is another user's link; name the hosts file itself")
            path = path.parent / path.readlink()
        return path

    def _resolve(self, name: str) -> set[str]:
        if name not in self._addresses:
            self._addresses[name] = addresses_of(name)
        return self._addresses[name]

    def _entries_of(self, node: DataNode) -> list[Entry]:
        """The NameNode matches by address, so two spellings may name one node."""
        return [
            entry
            for entry in self._entries
            if float(entry.get("port", 0)) in (0, node.port)
            and (
                entry["hostName"].lower() in (node.host.lower(), node.address)
                or node.address in self._resolve(entry["hostName"])
            )
        ]

    def start_maintenance(self, nodes: Iterable[DataNode]) -> None:
        for node in nodes:
            entries = self._entries_of(node)
            if not entries:
                entries = [{"hostName": node.address, "port": node.port}]
                self._entries += entries
            for entry in entries:
                if _state(entry) in (NORMAL, IN_MAINTENANCE):
                    entry[_STATE] = IN_MAINTENANCE
                    entry.pop(_EXPIRY, None)

    def stop_maintenance(self, nodes: Iterable[DataNode]) -> None:
        admits_only_listed = any(_state(entry) == NORMAL for entry in self._entries)
        for node in nodes:
            for entry in self._entries_of(node):
                if _state(entry) != IN_MAINTENANCE:
                    continue
                if admits_only_listed:
                    del entry[_STATE]
                    entry.pop(_EXPIRY, None)
                else:
                    self._entries.remove(entry)

    def save(self) -> None:
        text = json.dumps(self._entries, indent=2) + "\n"
        replace_file(self._target(), text.encode(), durable=True)
