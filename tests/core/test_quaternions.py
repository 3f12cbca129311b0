import pytest
from scipy.spatial.transform import Rotation

from kinevox.core.quaternions import composed


@pytest.mark.parametrize("counts", [(None, None), (None, 4, None), (5, 5), (4, None), (1, 3)])
def test_it_equals_scipys_product(counts):
    product, *others = turns = [Rotation.random(n, seed) for seed, n in enumerate(counts)]
    for other in others:
        product = product * other
    assert composed(*turns).as_quat() == pytest.approx(product.as_quat())
