"""Plain values and arrays as one binary message, which web/unpack.js takes apart."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

_ALIGNMENT = 8  # bytes, as a typed array must start at a multiple of its item's size


def pack(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """The length of a JSON header, that header, and then each array, flat and little-endian.

    Arrays of int16 are delta-coded, with wrap-around, so that smooth series compress well.
    """
    parts, listed = [], []
    for name, array in arrays.items():
        flat = array.ravel()
        if flat.dtype == np.int16:
            flat = np.diff(flat, prepend=np.int16(0))
        parts.append(flat.astype(flat.dtype.newbyteorder("<"), copy=False).tobytes())
        listed.append((name, flat.dtype.name, flat.size))
    text = json.dumps({**header, "arrays": listed}, allow_nan=False).encode()
    parts = [len(text).to_bytes(_ALIGNMENT, "little"), text, *parts]
    return b"".join(piece for part in parts for piece in (part, bytes(-len(part) % _ALIGNMENT)))


def plain(values: Any, decimals: int) -> Any:
    """A number, or nested lists of them, rounded and with None for what JSON cannot hold."""
    rounded = np.round(np.asarray(values, float), decimals)
    return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
