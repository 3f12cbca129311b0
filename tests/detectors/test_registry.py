import shutil

import pytest
from studio import ring

from kinevox.core.errors import KinevoxError
from kinevox.detectors.registry import open_detector
from kinevox.inference.weights import SHIPPED, Weights


def only(model, folder):
    for path in SHIPPED.glob(f"{model}.*"):
        shutil.copy(path, folder)
    return Weights.open(folder)


def test_a_motion_prior_alone_serves_any_detector(tmp_path):
    assert open_detector("blazepose", ring(1), only("motion", tmp_path)).joints.any()


def test_an_image_model_that_would_go_unused_is_refused(tmp_path):
    with pytest.raises(KinevoxError, match="Add --detector limb-depth"):
        open_detector("blazepose", ring(1), only("limb-depth", tmp_path))
