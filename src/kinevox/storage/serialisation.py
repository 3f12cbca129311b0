"""A run's state as JSON. Unlike a pickle, it can only make values: reading it calls nothing."""

import base64
import json
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

_SEQUENCES: dict[str, type] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# Where the dataclasses of a run are defined.
_HOMES = re.compile(
    r"kinevox\.(core|storage|geometry|formats|inference|detectors|voxel|tracking|pipeline"
    r"|body|hands|odometry|calibration|runner)(\.[a-z]\w*)*"
)


def encode(value: Any) -> bytes:
    """Any tree of kinevox's dataclasses, containers, numbers, text and arrays, to the last bit."""
    return json.dumps(_plain(value)).encode()


def decode(data: bytes) -> Any:
    return _built(json.loads(data))


def _plain(value: Any) -> Any:
    """Everything but a scalar becomes a list of its kind and its parts."""
    if isinstance(value, np.generic):
        return ["scalar", _plain(np.array(value))]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        # Sums depend on the order in memory, in their last bit.
        order: Any = "F" if np.isfortran(value) else "C"
        data = base64.b64encode(value.tobytes(order)).decode()
        return ["array", _numeric(value.dtype.str).str, value.shape, order, data]
    if isinstance(value, range):
        return ["range", value.start, value.stop, value.step]
    if isinstance(value, dict):
        return ["dict", *([_plain(key), _plain(item)] for key, item in value.items())]
    if type(value) in _SEQUENCES.values():
        return [type(value).__name__, *map(_plain, value)]
    kind = _dataclass(type(value).__module__, type(value).__name__)  # or it could not come back
    own = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return ["dataclass", kind.__module__, kind.__name__, own]


def _built(value: Any) -> Any:
    match value:
        case ["scalar", array]:
            return _built(array)[()]
        case ["array", kind, shape, order, data]:
            flat = np.frombuffer(base64.b64decode(data), _numeric(kind))
            return flat.reshape(shape, order=order).copy(order)
        case ["range", *bounds]:
            return range(*bounds)
        case ["dict", *items]:
            return {_built(key): _built(item) for key, item in items}
        case ["dataclass", module, name, own]:
            return _instance(_dataclass(module, name), own)
        case [kind, *items]:
            return _SEQUENCES[kind](map(_built, items))
    return value


def _numeric(kind: str) -> np.dtype:
    if np.dtype(kind).kind not in "biuf":
        raise TypeError(f"arrays of {kind} cannot be kept")
    return np.dtype(kind)


def _dataclass(module: str, name: str) -> type:
    kind = getattr(import_module(module), name) if _HOMES.fullmatch(module) else None
    if not (isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module):
        raise TypeError(f"{module}.{name} is not one of kinevox's dataclasses")
    return kind


def _instance(kind: type, own: dict[str, Any]) -> Any:
    instance: Any = object.__new__(kind)
    for field in fields(kind):
        object.__setattr__(instance, field.name, _built(own[field.name]))
    return instance
