import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from bodies import bend, keypoints, soles, true_degrees, walking
from scipy.spatial.transform import Rotation
from studio import error_mm, film, ring

from kinevox import JOINT_NAMES, KinevoxError, Pipeline
from kinevox.body.model import CONTACTS, HIGHEST, LOWEST, shape_basis
from kinevox.core.preset import MotionPreset
from kinevox.core.skeleton import SEGMENT_NAMES
from kinevox.inference.weights import VOXEL, Weights
from kinevox.training.motions import FPS, MotionBank
from kinevox.training.prior_recipe import PriorRecipe
from kinevox.training.sequences import random_performance
from kinevox.training.train import Plan, train

TRUE = walking(132)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One walker, whose skeleton was fitted with the knees 15 degrees too flexed."""
    folder, motion = tmp_path_factory.mktemp("bank"), walking(len(TRUE))
    for side in ("left", "right"):
        for name, degrees in (
            ("thigh_flexion", 7.5),
            ("shank_flexion", 15),
            ("foot_dorsiflexion", 7.5),
        ):
            bend(motion, f"{side}_{name}", degrees)
    joints = np.round(1000 * keypoints(motion)).astype(np.int16)
    np.savez(
        folder / "motions.npz",
        joints_mm=joints,
        clip=np.zeros(len(TRUE), int),
        joint_names=JOINT_NAMES,
    )
    quaternions = Rotation.from_matrix(motion.rotations().reshape(-1, 3, 3)).as_quat()
    np.savez(
        folder / "segments.npz",
        rotations=np.round(32767 * quaternions).astype(np.int16).reshape(len(TRUE), -1, 4),
        measured=np.ones((1, len(SEGMENT_NAMES)), bool),
        segment_names=SEGMENT_NAMES,
    )
    (folder / "clips.json").write_text(json.dumps([{"split": "train"}]))
    return folder


def test_a_banks_bent_knees_are_straightened_and_its_steps_labelled(folder):
    bodies = MotionBank.load(folder, "train").bodies
    for name in ("left_shank_flexion", "right_shank_flexion", "left_thigh_flexion"):
        assert np.abs(true_degrees(bodies.motion, name) - true_degrees(TRUE, name)).mean() < 4
    speed = FPS * np.linalg.norm(np.gradient(soles(TRUE), axis=0), axis=-1)
    assert bodies.contact[speed < 0.05].mean() > 0.7
    assert bodies.contact[speed > 1].max() < 0.1


def test_the_real_banks_walking_knees_have_the_textbook_range(data):
    listed = json.loads((data / "motions" / "clips.json").read_text())
    bank = MotionBank.load(data / "motions", "val")
    own = [clip for clip in listed if clip["split"] == "val"]
    knee = true_degrees(bank.bodies.motion, "left_shank_flexion")
    walks = [knee[rows] for rows, c in zip(bank.clips, own, strict=True) if "walk" in c["content"]]
    low, high = np.median([np.percentile(walk, [3, 97]) for walk in walks], 0)
    assert -2 < low < 8
    assert 50 < high < 70


def test_restyled_performances_keep_their_joint_limits_and_their_planted_feet(folder):
    bank, sliding = MotionBank.load(folder, "train"), []
    slack = np.radians(20)  # the ankles give way to keep the feet flat
    for seed in range(30):
        made = random_performance(np.random.default_rng(seed), bank, 40)
        assert (made.motion.angles > LOWEST - slack).all()
        assert (made.motion.angles < HIGHEST + slack).all()
        own = made.motion.points(np.tensordot(made.proportions, shape_basis(), 1))[:, CONTACTS]
        planted = np.minimum(made.contact[1:], made.contact[:-1]) > 0.9
        sliding.extend(FPS * np.linalg.norm(np.diff(own, axis=0), axis=-1)[planted])
    assert np.median(sliding) < 0.05


def test_a_prior_learns_and_runs_from_its_folder(folder, tmp_path):
    bank = MotionBank.load(folder, "train")
    recipe = PriorRecipe(MotionPreset(width=32), bank, bank, Weights.open().model(VOXEL))
    plan = Plan(recipe, {"motion": 40}, batch_size=8)
    model = train(plan, tmp_path)
    assert model.validation["joint_mm"] < model.validation["input_joint_mm"]
    rig, poses = ring(4), keypoints(TRUE)[:20]
    pipeline = Pipeline(rig, weights=tmp_path)
    result = pipeline.result([pipeline.observe(frame) for frame in film(rig, [poses])], FPS)
    assert error_mm(result.joints, poses) < 20


def test_the_tool_that_measures_blazepose_films_a_person_whom_it_finds(folder, tmp_path):
    tool = runpy.run_path(Path(__file__).parents[2] / "tools" / "film_detector.py")
    tool["main"](folder, "train", tmp_path, 1)
    with np.load(tmp_path / "00000.npz") as filmed:
        sight, seen = filmed["joints"] - filmed["centre"], filmed["confidence"] > 0.5
        errors = np.linalg.norm(np.cross(sight, filmed["directions"]), axis=-1)
    assert np.median(errors[seen]) < 0.06


def test_a_bank_without_rotations_is_refused_by_name(motions):
    with pytest.raises(KinevoxError, match=r"no segments\.npz"):
        random_performance(np.random.default_rng(0), MotionBank.load(motions, "train"), 10)
