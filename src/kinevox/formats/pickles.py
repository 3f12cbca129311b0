"""Pickled NumPy arrays, read without running anything that the file names, NumPy included."""

import io
import pickle
import pickletools
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.formats.reading import read_bytes

PICKLE_SUFFIXES = (".pickle", ".pkl")
_LIMIT_MB = 1
_MAX_OPCODES = 5000  # an array takes 30
# What NumPy 1 and 2 name in the pickle of an array, in any protocol.
_PARTS = re.compile(
    r"numpy(\._?core\.\w+)?\.(_reconstruct|_frombuffer|ndarray|dtype|scalar)|_codecs\.encode"
)
_NUMBER_TYPE = re.compile(r"[fiu][1248]")
# The only values that may be used twice. Shared tuples and lists can stand for billions of items.
_SHAREABLE = re.compile(r"GLOBAL|REDUCE|UNICODE|STRING|BYTE")


class _Call:
    """A record of a call that the file asks for."""

    def __init__(self, name: str, arguments: tuple[Any, ...]) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., _Call]:
        if not _PARTS.fullmatch(f"{module}.{name}"):
            raise ValueError(f"it would run {module}.{name}, and only arrays of numbers are read")
        return lambda *arguments: _Call(name, arguments)


def read_arrays(path: Path) -> dict[str, Any]:
    """A pickled dictionary of arrays and plain values."""
    data = read_bytes(path, _LIMIT_MB)
    _require_small(data)
    try:
        content = _Unpickler(io.BytesIO(data), encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise ValueError(f"its pickle is damaged ({error})") from error
    return {
        key: _array(value) if isinstance(value, _Call) else value for key, value in content.items()
    }


def _require_small(data: bytes) -> None:
    """Refuses a short pickle that would take much time or memory to load."""
    made_by: dict[int, str] = {}
    previous = ""
    for opcode, argument, _ in islice(pickletools.genops(data), _MAX_OPCODES):
        slot: Any = len(made_by) if opcode.name == "MEMOIZE" else argument
        if opcode.name == "STOP":
            return
        if opcode.name == "MEMOIZE" or opcode.name.endswith("PUT"):
            if slot > _MAX_OPCODES:
                break
            made_by[slot] = previous
        elif opcode.name == "DUP" or (
            opcode.name.endswith("GET") and not _SHAREABLE.search(made_by.get(slot, ""))
        ):
            raise ValueError("its pickle repeats more than arrays and text")
        previous = previous if opcode.name == "FRAME" else opcode.name
    raise ValueError(f"its pickle has more than the limit of {_MAX_OPCODES:,} steps")


def _array(call: _Call) -> Any:
    if call.name == "_reconstruct":
        _, shape, kind, by_columns, data = call.state
        order: Any = "F" if by_columns else "C"
    elif call.name == "_frombuffer":
        data, kind, shape, order = call.arguments[:4]
    else:
        (kind, data), shape, order = call.arguments, (), "C"
    if not _NUMBER_TYPE.fullmatch(kind.arguments[0]):
        raise ValueError("it holds an array of something other than numbers")
    # Older protocols store bytes as text.
    data = data.arguments[0] if isinstance(data, _Call) else data
    data = data.encode("latin1") if isinstance(data, str) else data
    dtype = np.dtype(kind.arguments[0]).newbyteorder(kind.state[1])
    return np.frombuffer(data, dtype).reshape(shape, order=order)
