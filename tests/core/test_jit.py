import json
import os
import subprocess
import sys

KERNELS = """
import numpy as np
from kinevox.core.jit import kernel

@kernel
def doubled(values):
    copy = np.empty(len(values))
    for index, value in enumerate(values):
        copy[index] = twice(value)
    return copy

@kernel
def twice(value):
    return 2 * value
"""
RUN = """
import contextlib, json, sys
import numpy as np
from kernels import doubled
from kinevox.core.waits import showing_waits

waits = []
with showing_waits(lambda label, *_: contextlib.nullcontext(waits.append(label))):
    values = doubled(np.arange(3.0)).tolist()
print(json.dumps([values, waits, "numba.np.linalg" in sys.modules]))
"""


def test_a_kernel_is_one_wait_at_first_and_then_loads_without_the_compiler(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    first, second = (
        json.loads(subprocess.check_output([sys.executable, "-c", RUN], **options))
        for _ in range(2)
    )
    assert first == [[0, 2, 4], ["Compiling kernels"], True]
    assert second == [[0, 2, 4], [], False]
