"""Runs ONNX and TFLite networks on the CPU, through OpenVINO."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError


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

    It is compiled for one sample. A batch is spread over the cores, a sample to each, which
    for networks this small is faster than sharing each layer and needs no dynamic shapes.
    """

    def __init__(
        self,
        path: Path,
        outputs: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        exact: bool = False,
    ) -> None:
        """`outputs` names those to compute, `shape` fixes one sample's, `exact` forbids bf16."""
        try:
            model = _core().read_model(path)
        except RuntimeError as error:
            raise KinevoxError(f"{path} is not a readable network. Replace the file.") from error
        try:
            if outputs is not None:
                model = openvino().Model(
                    [model.output(name) for name in outputs], model.get_parameters()
                )
            if shape is not None:
                model.reshape([1, *shape])
        except RuntimeError as error:
            raise KinevoxError(
                f"{path} is another network than the one expected: its input or its outputs "
                "differ. Replace the file."
            ) from error
        config = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": False}
        if exact:
            config["INFERENCE_PRECISION_HINT"] = "f32"
        compiled = _core().compile_model(model, "CPU", config)
        streams = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._requests = [compiled.create_infer_request() for _ in range(streams)]

    def __call__(self, batch: Iterable[np.ndarray]) -> list[Floats]:
        """Each output, for a batch of at least one sample."""
        return [np.stack(output) for output in zip(*self.each(batch), strict=True)]

    def each(self, samples: Iterable[np.ndarray]) -> Iterator[list[Floats]]:
        """Each sample's outputs in turn. The next samples run while the caller works on them."""
        running: deque[Any] = deque()
        try:
            for request, sample in zip(cycle(self._requests), samples):
                done = _outputs(running.popleft()) if request in running else None
                request.get_input_tensor().data[0] = sample
                request.start_async()
                running.append(request)
                if done:
                    yield done
            while running:
                yield _outputs(running.popleft())
        finally:
            for request in running:
                request.wait()


def _outputs(request: Any) -> list[Floats]:
    request.wait()
    return [tensor.data[0].copy() for tensor in request.output_tensors]
