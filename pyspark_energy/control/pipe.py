"""The controller's conversation with the bridge, one JSON object a line."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BufferedIOBase
from itertools import chain
from typing import Any

import msgspec

from pyspark_energy.control import messages
from pyspark_energy.control.controller import Controller
from pyspark_energy.control.settings import read_settings
from pyspark_energy.model.errors import EnergyError

# The bridge drops every cap after 5 s of silence.
_HEARTBEAT_S = 0.4

Send = Callable[[Sequence[dict[str, Any]]], None]


def batches(source: BufferedIOBase) -> Iterator[list[bytes]]:
    """All the whole lines that have arrived, so that a backlog gets one answer and not many."""
    rest = b""
    while chunk := source.read1(1 << 20):
        *lines, rest = (rest + chunk).split(b"\n")
        if lines := [line for line in lines if line.strip()]:
            yield lines


def sender(sink: BufferedIOBase) -> Send:
    def send(replies: Sequence[dict[str, Any]]) -> None:
        sink.write(b"".join(msgspec.json.encode(reply) + b"\n" for reply in replies))
        sink.flush()

    return send


def converse(heard: Iterable[list[bytes]], send: Send, clock: Callable[[], float]) -> int:
    """Until the bridge stops talking. Returns 2 if the settings are wrong, and 0 otherwise."""
    heard = iter(heard)
    first = next(heard, None)
    if first is None:
        return 0
    try:
        controller = _start(first[0])
    except (EnergyError, OSError, ValueError) as error:
        send([{"type": "warning", "message": f"power capping is off: {error}"}])
        return 2
    spoke = clock()
    for lines in chain([first[1:]], heard):
        for line in lines:
            _hear(controller, line)
        controller.review()
        if controller.board.changed or controller.board.outbox or clock() > spoke + _HEARTBEAT_S:
            _answer(controller, send)
            spoke = clock()
    controller.close()
    _answer(controller, send)
    return 0


def _start(line: bytes) -> Controller:
    start = messages.decode(line)
    if not isinstance(start, messages.Start) or start.format != messages.FORMAT:
        raise EnergyError(
            "the bridge and this package are of different releases; run `pyspark-energy build-jar`"
        )
    return Controller(read_settings(start.settings))


def _hear(controller: Controller, line: bytes) -> None:
    try:
        message = messages.decode(line)
    except ValueError as error:
        controller.board.warn("damaged", f"the capping controller got a damaged message: {error}")
        message = messages.Dropped()
    if message is not None:
        controller.hear(message)


def _answer(controller: Controller, send: Send) -> None:
    board = controller.board
    send([{"type": "caps", "caps": board.table()}, *board.outbox])
    board.changed, board.outbox = False, []
