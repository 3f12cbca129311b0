import shutil

import pytest

from kinevox import KinevoxError
from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS
from kinevox.core.preset import PRESETS, with_decay
from kinevox.inference.weights import BACKBONE, LIMB_DEPTH, VOXEL, Model, Weights


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Weights.open().folder, tmp_path / "weights")


def test_the_shipped_weights_are_small_and_of_the_default_preset():
    weights = Weights.open()
    assert weights.model(VOXEL).preset == PRESETS["default"]
    assert weights.model(LIMB_DEPTH).preset == LIMB_PRESETS["default"]
    assert weights.model(BACKBONE).preset == BACKBONE_PRESETS["default"]
    assert sum(path.stat().st_size for path in weights.folder.iterdir()) < 27e6


def test_the_shipped_models_stand_in_for_those_that_a_folder_lacks(folder):
    (folder / "voxel.json").unlink()
    weights = Weights.open(folder)
    assert weights.model(VOXEL).folder == Weights.open().folder
    assert weights.model(LIMB_DEPTH).folder == folder


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(KinevoxError, match=r"holds none of voxel\.json"):
        Weights.open(tmp_path)


def test_the_paper_preset_has_the_papers_sizes_and_survives_json(folder):
    (folder / "voxel.json").write_text(Model(VOXEL, folder, PRESETS["paper"]).index())
    paper = Weights.open(folder).model(VOXEL).preset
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
    (folder / "voxel.json").write_text(text)
    with pytest.raises(KinevoxError, match=message):
        Weights.open(folder)


def test_a_mistyped_decay_is_refused_and_not_taken_for_none(folder):
    index = folder / "voxel.json"
    index.write_text(index.read_text().replace('"joint"', '"Joint"'))
    with pytest.raises(KinevoxError, match="'Joint' is not one of"):
        Weights.open(folder)
