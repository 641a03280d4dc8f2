"""Ways to steer a scan on the shared session."""

from contextlib import contextmanager

TINY_SPLITS = {"spark.sql.files.maxPartitionBytes": "100k"}
SPARK_READER = {"spark.energy.scan.enabled": "false"}


@contextmanager
def settings(spark, values):
    before = {name: spark.conf.get(name, None) for name in values}
    for name, value in values.items():
        spark.conf.set(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            spark.conf.unset(name) if value is None else spark.conf.set(name, value)


def mount(name, folder):
    """Settings under which `viewfs://NAME/data` is `folder`: a file system pyarrow doesn't have."""
    return {f"fs.viewfs.mounttable.{name}.link./data": folder.as_uri()}
