import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinevox.calibration.solving.schur import NormalEquations, summed


@given(st.integers(0, 1000), st.integers(4, 8), st.integers(0, 3))
def test_the_step_and_the_covariance_are_those_of_the_whole_system(seed, blocks, in_all):
    rng, shared, rows = np.random.default_rng(seed), in_all + 4, 12
    touched = in_all + (np.arange(blocks)[:, None] + [0, 1]) % 4
    columns = np.hstack([np.tile(np.arange(in_all), (blocks, 1)), touched])
    own, common, errors = (rng.normal(size=(blocks, rows, n)) for n in (3, in_all + 2, 1))
    whole = np.zeros((blocks, rows, shared + 3 * blocks))
    for block in range(blocks):
        whole[block][:, columns[block]] = common[block]
        whole[block, :, shared + 3 * block :][:, :3] = own[block]
    whole = whole.reshape(blocks * rows, -1)
    equations = NormalEquations(
        summed(common.mT @ common, columns, columns, shared),
        whole[:, :shared].T @ errors.ravel(),
        own.mT @ own,
        (own.mT @ errors)[..., 0],
        own.mT @ common,
        touched,
    )
    step = np.concatenate(equations.step(0), axis=None)
    assert step == pytest.approx(np.linalg.lstsq(whole, -errors.ravel())[0], abs=1e-4)
    covariance = np.linalg.inv(whole.T @ whole)[:shared, :shared]
    assert equations.covariance() == pytest.approx(covariance, abs=1e-4)
