import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from kinevox.calibration.diagnostics.faults import moved
from kinevox.storage.serialisation import decode, encode

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
TREES = st.recursive(
    LEAVES, lambda parts: st.lists(parts) | st.tuples(parts, parts) | st.dictionaries(LEAVES, parts)
)


@given(TREES)
def test_plain_values_come_back_with_their_types(value):
    assert repr(decode(encode(value))) == repr(value)


@given(
    arrays.arrays(st.sampled_from(["?", "u1", "i8", "f4", "f8"]), arrays.array_shapes(min_side=0))
)
def test_arrays_come_back_to_the_bit_and_can_be_written_to(array):
    for value in (array, array.T):
        back = decode(encode(value))
        assert (back.dtype, back.shape, back.tobytes()) == (
            value.dtype,
            value.shape,
            value.tobytes(),
        )
        assert back.flags.writeable
        assert np.isfortran(back) == np.isfortran(value)


def test_dataclasses_come_back():
    fault = moved("left", np.float32(0.1), range(5, 9))
    assert decode(encode(fault)) == fault


@pytest.mark.parametrize(
    "value",
    [
        ["dataclass", "os", "abort", {}],
        ["dataclass", "kinevox.__main__", "main", {}],
        ["dataclass", "kinevox.storage.atomic", "check_writable", {}],
        ["dataclass", "kinevox.storage.atomic", "Path", {}],
        ["array", "O", [1], "C", "AAAAAAAAAAA="],
    ],
)
def test_nothing_but_values_can_be_named(value):
    with pytest.raises(TypeError):
        decode(json.dumps(value).encode())
