import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from kinevox.calibration.solving.rig_state import cross_matrix, rotation_vectors
from kinevox.core.arrays import unit


@given(st.integers(0, 1000), st.floats(0, 3.1))
def test_rotation_vectors_come_back_from_their_matrices(seed, angle):
    vectors = angle * unit(np.random.default_rng(seed).normal(size=(4, 3)))
    found = rotation_vectors(Rotation.from_rotvec(vectors).as_matrix())
    assert found == pytest.approx(vectors, abs=1e-9)


def test_a_cross_matrix_gives_the_cross_product():
    first, second = np.random.default_rng(0).normal(size=(2, 5, 4, 3))
    assert np.matvec(cross_matrix(first), second) == pytest.approx(np.cross(first, second))
