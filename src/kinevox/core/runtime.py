"""Runs ONNX and TFLite networks on the CPU, through OpenVINO."""

import sys
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.threads import spread


@cache
def openvino() -> Any:
    """The OpenVINO module. Import it only through here.

    Its import also loads its model converter, which sends a usage event unless the telemetry
    package is missing, so that package is made to look missing.
    """
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    import openvino

    return openvino


@cache
def _core() -> Any:
    return openvino().Core()


class Network:
    """A network with one input, whose first axis is the batch.

    It is compiled for one sample on one core, once for each thread that needs it at a time. For
    networks this small that is faster than sharing each layer, and needs no dynamic shapes.
    """

    def __init__(
        self,
        path: Path,
        outputs: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        exact: bool = False,
    ) -> None:
        """`outputs` names those to compute, `shape` fixes one sample's, `exact` forbids bf16."""
        stamp = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
        outputs, shape = outputs and tuple(outputs), shape and tuple(shape)
        self._model, self._idle = _read(path, stamp, outputs, shape, exact)
        self._config: dict[str, Any] = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
        if exact:
            self._config["INFERENCE_PRECISION_HINT"] = "f32"

    def __call__(self, batch: Iterable[np.ndarray]) -> list[Floats]:
        """Each output, for a batch of at least one sample."""
        return [np.stack(output) for output in zip(*self.each(batch), strict=True)]

    def each(self, samples: Iterable[np.ndarray]) -> list[list[Floats]]:
        """Each sample's outputs. The samples are spread over the cores."""
        return spread(self.run, samples)

    def run(self, sample: np.ndarray) -> list[Floats]:
        """One sample's outputs, computed by the calling thread. Several may call at once."""
        try:
            copy = self._idle.pop()
        except IndexError:
            copy = _Copy(_core().compile_model(self._model, "CPU", self._config))
        outputs = copy.run(sample)
        self._idle.append(copy)
        return outputs


class _Copy:
    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self._input = self._request.get_input_tensor().data

    def run(self, sample: np.ndarray) -> list[Floats]:
        self._input[0] = sample
        return [output[0] for output in self._request.infer().values()]


@lru_cache(maxsize=16)
def _read(
    path: Path,
    stamp: object,
    outputs: Sequence[str] | None,
    shape: Sequence[int] | None,
    exact: bool,
) -> tuple[Any, list[_Copy]]:
    """A network and its idle copies, kept from run to run for as long as the file's `stamp` is."""
    try:
        model = _core().read_model(path)
    except RuntimeError as error:
        raise KinevoxError(f"{path} is not a readable network. Replace the file.") from error
    try:
        if outputs is not None:
            chosen = [model.output(name) for name in outputs]
            model = openvino().Model(chosen, model.get_parameters())
        if shape is not None:
            model.reshape([1, *shape])
    except RuntimeError as error:
        raise KinevoxError(
            f"{path} is another network than the one expected: its input or its outputs "
            "differ. Replace the file."
        ) from error
    return model, []
