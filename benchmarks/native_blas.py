"""Give MLlib native BLAS, as Spark's manual says to, and prove that it loaded."""

import ctypes
import os
import sys
from functools import cache

import numpy  # noqa: F401  NumPy's own BLAS reads the next line's setting when it is imported.
import psutil

# Each task calls BLAS, so threads of its own would only fight over the cores.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


@cache
def require_native_blas(spark):
    """Stop unless the JVM calls OpenBLAS. Say which, and for what CPU."""
    mllib = getattr(getattr(spark._jvm.org.apache.spark.ml.linalg, "BLAS$"), "MODULE$")
    binding = mllib.nativeBLAS().getClass().getName()
    jvm = psutil.Process(spark._jvm.ProcessHandle.current().pid())
    paths = {mapping.path for mapping in jvm.memory_maps()}
    libraries = sorted(path for path in paths if "libopenblas" in path)
    if not binding.endswith("JNIBLAS") or not libraries:
        sys.exit(f"MLlib loaded {binding}, not OpenBLAS. Install it: apt install libopenblas0")
    describe = ctypes.CDLL(libraries[0]).openblas_get_config
    describe.restype = ctypes.c_char_p
    print(f"MLlib's BLAS: {binding}, {libraries[0]}: {describe().decode()}", file=sys.stderr)
