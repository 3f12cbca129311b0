import json
import shutil
from dataclasses import asdict

import pytest

from kinevox import KinevoxError
from kinevox.core.preset import PRESETS, Preset, with_decay
from kinevox.core.weights import Weights


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Weights.open().folder, tmp_path / "weights")


def test_the_shipped_weights_are_small_and_of_the_default_preset():
    weights = Weights.open()
    assert weights.preset == PRESETS["default"]
    assert sum(path.stat().st_size for path in weights.folder.iterdir()) < 8e6


def test_the_paper_preset_has_the_papers_sizes_and_survives_json():
    paper = Preset.from_dict(json.loads(json.dumps(asdict(PRESETS["paper"]))))
    assert paper == PRESETS["paper"]
    assert (paper.tile_shape, paper.tile_voxel_m) == ((80, 80, 20), 0.1)
    assert (paper.cube_voxels, paper.cube_m) == (64, 2.0)
    assert (paper.decay.mode, paper.decay.sigma_m, paper.decay.tail) == ("root", 0.2, 0)


def test_a_sigma_is_refused_for_a_decay_that_has_none():
    with pytest.raises(KinevoxError, match="Only the root decay"):
        with_decay(PRESETS["default"], "joint", 0.1)


def test_a_missing_network_is_named(folder):
    (folder / "detection.onnx").unlink()
    with pytest.raises(KinevoxError, match=r"detection\.onnx is missing"):
        Weights.open(folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "Cannot read"), ("[]", "Cannot read"), ('{"format_version": 2}', "newer kinevox")],
)
def test_an_unusable_index_is_explained(folder, text, message):
    (folder / "weights.json").write_text(text)
    with pytest.raises(KinevoxError, match=message):
        Weights.open(folder)


def test_a_mistyped_decay_is_refused_and_not_taken_for_none(folder):
    index = folder / "weights.json"
    index.write_text(index.read_text().replace('"joint"', '"Joint"'))
    with pytest.raises(KinevoxError, match="no decay that kinevox knows"):
        Weights.open(folder)
