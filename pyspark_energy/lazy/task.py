"""What Spark tells a running task. Outside one, and without PySpark, every answer is None."""

from __future__ import annotations

import sys
from typing import Any


def task_context() -> Any:
    module = sys.modules.get("pyspark.taskcontext")
    return module.TaskContext.get() if module else None


def task_setting(name: str) -> str | None:
    """A setting of the session. Spark hands those to the tasks of a DataFrame as properties."""
    task = task_context()
    return task.getLocalProperty(name) if task else None
