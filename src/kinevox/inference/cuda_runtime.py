"""Runs ONNX networks on an NVIDIA GPU, through ONNX Runtime."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.extras import needs_extra
from kinevox.inference.runtime import Constants, Network

PROVIDER = "CUDAExecutionProvider"
_MAX_BATCH = 32  # bounds the GPU's memory in a crowd
_NO_CUDA = (
    "ONNX Runtime cannot use the GPU{}. Install onnxruntime-gpu for PyTorch's version of CUDA, "
    "with no onnxruntime beside it, or use --device cpu."
)


@cache
def onnxruntime() -> Any:
    """The ONNX Runtime module. Import it only through here.

    It sends usage events from the moment of its import, unless the environment forbids them.
    """
    needs_extra("cuda", "--device cuda", "onnxruntime")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    onnxruntime.preload_dlls()  # the CUDA libraries that came with PyTorch
    return onnxruntime


def open_network(
    path: Path,
    outputs: Sequence[str] | None = None,
    shape: Sequence[int] | None = None,
    constants: Constants = list,
    *,
    device: str,
) -> Network:
    """An ONNX file, ready to run on a device. The other arguments are those of `Network`."""
    return (CudaNetwork if device == "cuda" else Network)(path, outputs, shape, constants)


class CudaNetwork(Network):
    """A `Network` on the GPU. It batches samples if the file has a dynamic batch axis."""

    def __init__(
        self,
        path: Path,
        outputs: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        constants: Constants = list,
    ) -> None:
        self._session, self._outputs = _session(path), outputs and list(outputs)
        given, *further = self._session.get_inputs()
        self._constants = {
            each.name: values.reshape(each.shape)
            for each, values in zip(further, constants() if further else (), strict=False)
        }
        self._input, (batch, *sides) = given.name, given.shape
        self._batch = 1 if isinstance(batch, int) else _MAX_BATCH
        fits = shape is None or (
            len(shape) == len(sides)
            and all(a == b or not isinstance(b, int) for a, b in zip(shape, sides, strict=True))
        )
        if not fits or set(outputs or ()) - {each.name for each in self._session.get_outputs()}:
            raise KinevoxError(f"{path} is another network than the one expected. Replace it.")

    def each(self, samples: Iterable[np.ndarray]) -> list[list[Floats]]:
        copies, done = (np.array(sample, np.float32) for sample in samples), []
        while batch := list(islice(copies, self._batch)):
            inputs = self._constants | {self._input: np.stack(batch)}
            outputs = self._session.run(self._outputs, inputs)
            done += [list(own) for own in zip(*outputs, strict=True)]
        return done

    def run(self, sample: np.ndarray) -> list[Floats]:
        return self.each([sample])[0]


def _session(path: Path) -> Any:
    """Left to itself, ONNX Runtime only prints a warning and goes on with the CPU."""
    runtime = onnxruntime()
    if PROVIDER not in runtime.get_available_providers():
        raise KinevoxError(_NO_CUDA.format(", as this build has no CUDA"))
    # cuDNN's autotuning would make two runs differ.
    # TF32 has only the mantissa of float16, and would make them differ from the CPU's.
    options = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}
    errors = runtime.capi.onnxruntime_pybind11_state
    try:
        session = runtime.InferenceSession(
            path, providers=[(PROVIDER, options)], enable_fallback=False
        )
    except (
        errors.NoSuchFile,
        errors.InvalidProtobuf,
        errors.InvalidGraph,
        errors.InvalidArgument,
    ) as error:
        raise KinevoxError(f"{path} is not a readable ONNX network. Replace the file.") from error
    except (RuntimeError, errors.Fail) as error:
        raise KinevoxError(_NO_CUDA.format(f" for {path} ({error})")) from error
    if PROVIDER not in session.get_providers():
        raise KinevoxError(_NO_CUDA.format(", as it found no GPU or no CUDA libraries"))
    return session
