#!/usr/bin/env bash
# Runs the GPU tests on real hardware, then benchmarks the GPU path beside CuPy and the CPU.
# Needs neither Spark nor a JVM, and changes no setting of the device.
# Arguments go to the benchmark; PYTHON picks the interpreter. See docs/gpu.md.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
unset NUMBA_ENABLE_CUDASIM

"$python" - <<'PYTHON'
import sys
from pyspark_energy.lazy.gpus import GpuUnavailable, assigned_gpu
try:
    assigned_gpu()
except GpuUnavailable as error:
    sys.exit(str(error))
PYTHON

status=0
PYSPARK_ENERGY_REQUIRE_GPU=1 "$python" -m pytest tests/gpu -q -p no:cacheprovider || status=$?
"$python" -m benchmarks.gpu "$@"
exit $status
