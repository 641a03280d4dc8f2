"""What the bridge tells the controller. Times are milliseconds on the driver's clock."""

from __future__ import annotations

from typing import Annotated, get_args

import msgspec
from msgspec import Struct

from pyspark_energy.formats.readings import HostReadings

FORMAT = 1


class _Message(Struct, kw_only=True, rename="camel", tag_field="type"):
    time: int = 0


class Start(_Message, tag="start"):
    format: int
    settings: dict[str, str] = {}
    restarted: bool = False


class Host(_Message, tag="host"):
    executor: str
    host: str
    cpu_model: str | None = None


class Sample(_Message, tag="sample"):
    executor: str
    meter: HostReadings | None = None


class JobStart(_Message, tag="jobStart"):
    pass


class _OfStage(_Message, kw_only=True):
    stage: int
    attempt: int = 0

    @property
    def key(self) -> tuple[int, int]:
        return self.stage, self.attempt


class StageStart(_OfStage, tag="stageStart"):
    tasks: Annotated[int, msgspec.Meta(ge=0)]
    name: str = ""
    scopes: list[str] = []
    barrier: bool = False
    sizes: list[Annotated[int, msgspec.Meta(ge=0)]] = []
    """The bytes that each task will read, where the driver can tell."""


class StageEnd(_OfStage, tag="stageEnd"):
    failed: bool = False


class TaskStart(_OfStage, tag="taskStart"):
    task: int
    index: int
    executor: str
    speculative: bool = False


class TaskEnd(_OfStage, tag="taskEnd"):
    task: int
    ok: bool = True


class ExecutorAdded(_Message, tag="executorAdded"):
    executor: str


class ExecutorRemoved(_Message, tag="executorRemoved"):
    executor: str


class Dropped(_Message, tag="dropped"):
    pass


class Tick(_Message, tag="tick"):
    pass


Message = (
    Start
    | Host
    | Sample
    | JobStart
    | StageStart
    | StageEnd
    | TaskStart
    | TaskEnd
    | ExecutorAdded
    | ExecutorRemoved
    | Dropped
    | Tick
)


class _AnyMessage(Struct):
    type: str


_DECODER = msgspec.json.Decoder(Message)
_TYPES = {kind.__struct_config__.tag for kind in get_args(Message)}


def decode(line: bytes) -> Message | None:
    """None for a type that a later bridge has added. Raises ValueError for a damaged line."""
    try:
        return _DECODER.decode(line)
    except msgspec.DecodeError as error:
        try:
            if msgspec.json.decode(line, type=_AnyMessage).type not in _TYPES:
                return None
        except msgspec.DecodeError:
            pass
        raise ValueError(str(error)) from None
