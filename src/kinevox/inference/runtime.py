"""Runs ONNX and TFLite networks on the CPU, through OpenVINO, always in float32."""

import hashlib
import io
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock, RLock
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.threads import CORES, spread
from kinevox.inference import model_cache

Constants = Callable[[], Sequence[Floats]]

# Two threads that both make OpenVINO's first arrays can deadlock.
_FIRST_USE = Lock()
_OPENING = RLock()  # so that two threads that open one network share it
_PRELOADED_REPLICAS = 2  # even one person in one camera keeps so many busy
_CONFIG = {
    # Left to itself, OpenVINO computes in bfloat16 on x86 CPUs that have it and in float16 on ARM.
    # bfloat16 moves BlazePose's depths by centimetres, and changes who is found.
    "INFERENCE_PRECISION_HINT": "f32",
    "EXECUTION_MODE_HINT": "ACCURACY",
    "INFERENCE_NUM_THREADS": 1,
    "ENABLE_CPU_PINNING": False,
}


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

    It is compiled for one sample on one core, with a replica for each thread that needs one. For
    networks this small that is faster than sharing each layer, and needs no dynamic shapes.
    """

    def __init__(
        self,
        path: Path,
        outputs: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        constants: Constants = list,
    ) -> None:
        """`outputs` names those to compute, and `shape` fixes one sample's.

        `constants` gives the values of any further inputs, and always the same in one process.
        """
        stamp = (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None
        outputs, shape = outputs and tuple(outputs), shape and tuple(shape)
        with _OPENING:
            self._pool = _pool(path, stamp, outputs, shape, constants)

    def __call__(self, batch: Iterable[np.ndarray]) -> list[Floats]:
        """Each output, for a batch of at least one sample."""
        return [np.stack(output) for output in zip(*self.each(batch), strict=True)]

    def each(self, samples: Iterable[np.ndarray]) -> list[list[Floats]]:
        """Each sample's outputs. The samples are spread over the cores."""
        return spread(self.run, samples)

    def preload(self) -> None:
        """Make the first replicas now, and not when samples are waiting for them."""
        for _ in range(min(CORES, _PRELOADED_REPLICAS) - len(self._pool.idle)):
            self._pool.idle.append(self._pool.new())

    def run(self, sample: np.ndarray) -> list[Floats]:
        """One sample's outputs, computed by the calling thread. Several may call at once."""
        try:
            replica = self._pool.idle.pop()
        except IndexError:
            replica = self._pool.new()
        outputs = replica.run(sample)
        self._pool.idle.append(replica)
        return outputs


def convolutions(path: Path, output: str) -> list[Floats]:
    """The kernel and then the bias of each convolution on the way to an output, in order."""
    if blob := model_cache.load(key := _key(path, output)):
        return list(np.load(io.BytesIO(blob)).values())
    model, values = _adapted(_read(path), path, [output]), []
    for node in model.get_ordered_ops():
        before = node.input_value(0).get_node() if node.get_type_name() == "Add" else None
        if before is not None and "Convolution" in before.get_type_name():
            values += [before.input_value(1), node.input_value(1)]
    arrays = list(_core().compile_model(openvino().Model(values, []), "CPU", _CONFIG)().values())
    np.savez(stream := io.BytesIO(), *arrays)
    model_cache.store(key, stream.getvalue())
    return arrays


class _Replica:
    def __init__(self, compiled: Any) -> None:
        with _FIRST_USE:
            self._request = compiled.create_infer_request()
            self._input = self._request.get_input_tensor().data
            self.run(np.zeros(()))

    def run(self, sample: np.ndarray) -> list[Floats]:
        self._input[0] = sample
        return [output[0] for output in self._request.infer().values()]


class _ReplicaPool:
    """One network's replicas. All are imported from one compilation, which is six times faster."""

    def __init__(
        self,
        path: Path,
        outputs: Sequence[str] | None,
        shape: Sequence[int] | None,
        constants: Constants,
    ) -> None:
        self.idle: list[_Replica] = []
        self._key, self._compiling = _key(path, outputs, shape, _CONFIG), Lock()
        self._blob, self._model = model_cache.load(self._key), None
        if self._blob:
            return
        model = _read(path)
        # They may need a download, so they are asked for only by a network that takes them.
        if values := constants() if len(model.inputs) > 1 else ():
            hashes = [hashlib.sha256(each.tobytes()).digest() for each in values]
            self._key = _key(path, outputs, shape, _CONFIG, hashes)
            self._blob = model_cache.load(self._key)
        if not self._blob:
            self._model = _adapted(model, path, outputs, shape, values)

    def new(self) -> _Replica:
        with self._compiling:
            if not self._blob:
                stream = io.BytesIO()
                _core().compile_model(self._model, "CPU", _CONFIG).export_model(stream)
                self._blob, self._model = stream.getvalue(), None
                model_cache.store(self._key, self._blob)
        return _Replica(_core().import_model(io.BytesIO(self._blob), "CPU", _CONFIG))


@lru_cache(maxsize=16)
def _pool(path: Path, stamp: object, *options: Any) -> _ReplicaPool:
    """A pool is reused from run to run while the file's `stamp` is unchanged."""
    return _ReplicaPool(path, *options)


def _key(path: Path, *options: object) -> str:
    """A hash of all that a compilation depends on."""
    names = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    machine = [openvino().__version__, *(_core().get_property("CPU", name) for name in names)]
    digest = hashlib.sha256(repr((machine, options)).encode())
    # PyTorch can put an ONNX file's weights beside it.
    for part in (path, path.with_name(f"{path.name}.data")):
        with suppress(OSError):
            digest.update(part.read_bytes())
    return digest.hexdigest()


def _read(path: Path) -> Any:
    try:
        return _core().read_model(path)
    except RuntimeError as error:
        raise KinevoxError(f"{path} is not a readable network. Replace the file.") from error


def _adapted(
    model: Any,
    path: Path,
    outputs: Sequence[str] | None,
    shape: Sequence[int] | None = None,
    constants: Sequence[Floats] = (),
) -> Any:
    """The model of that file, with only those outputs, that shape, and one input."""
    try:
        for given, values in zip(model.get_parameters()[1:], constants, strict=False):
            constant = openvino().op.Constant(values.reshape(list(given.shape)))
            given.output(0).replace(constant.output(0))
            model.remove_parameter(given)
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
    return model
