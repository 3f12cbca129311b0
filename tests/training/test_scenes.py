from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studio import ring, walk

from kinevox import JOINT_NAMES, KinevoxError, Rig
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import BONES, FEET, HIPS, MIRROR, body_size, bone_lengths, root
from kinevox.training.bodies import rebuild
from kinevox.training.faults import Faults, observe
from kinevox.training.motions import MotionBank
from kinevox.training.scenes import Scenes


@given(st.integers(0, 2**32 - 1), st.floats(0.5, 1.2))
def test_a_rebuilt_body_has_its_size_steady_bones_and_its_feet_on_the_floor(seed, size):
    poses = walk(20)[:, None]
    body = rebuild(np.random.default_rng(seed), poses, np.array([size]))
    assert body_size(body) == pytest.approx(size)
    assert np.ptp(bone_lengths(body), axis=0) == pytest.approx(np.zeros((1, len(BONES))), abs=1e-9)
    assert body[..., 2].min(-1) == pytest.approx(0, abs=1e-9)
    assert root(body)[..., :2] == pytest.approx(root(poses)[..., :2])


def many_sightings(faults):
    rig, person = ring(1), walk(1)[0]
    sightings, _ = observe(np.random.default_rng(0), rig, np.array([person] * 2000), faults)
    px_per_m = rig.cameras[0].matrix[0, 0] / np.linalg.norm(root(person) - rig.centres[0])
    return sightings, rig.cameras[0].project(person), px_per_m


def test_faults_come_at_their_stated_rates():
    noisy, true, px_per_m = many_sightings(Faults(noise_m=0.015))
    assert (noisy.keypoints - true).std() / px_per_m == pytest.approx(0.015, rel=0.03)
    wild = (
        np.linalg.norm(many_sightings(Faults(outliers=0.04))[0].keypoints - true, axis=-1)
        / px_per_m
    )
    assert (np.abs(wild - 0.15) < 0.005).mean() == pytest.approx(0.04, rel=0.1)
    mirrored = np.isclose(many_sightings(Faults(mirrored=0.2))[0].keypoints, true[MIRROR]).all(
        (1, 2)
    )
    assert mirrored.mean() == pytest.approx(0.2, rel=0.1)
    assert len(many_sightings(Faults(missed=0.08))[0]) == pytest.approx(1840, abs=40)
    assert not many_sightings(Faults(lacks=tuple(FEET)))[0].confidence[:, FEET].any()


def test_a_nearer_person_hides_the_trunk_of_the_one_behind():
    rig = Rig((aimed_camera("a", np.array([0, -6, 1.1]), np.array([0, 0, 1.1]), 0.8, (1280, 960)),))
    people = np.array([walk(1)[0], walk(1, start=(0.02, 1.5))[0] * [2.2, 1, 1]])
    people[1, HIPS, 0] = [-0.08, 0.08]
    sightings, person = observe(np.random.default_rng(0), rig, people, Faults(people_hide=True))
    assert person.tolist() == [0, 1]
    assert sightings.confidence[0].all()
    assert not sightings.confidence[1, HIPS].any()


def test_scenes_have_one_to_eight_cameras_and_follow_their_seed(motions):
    scenes = Scenes(MotionBank.load(motions, "train"))
    made = [scenes.moment(np.random.default_rng(seed)) for seed in range(150)]
    assert {len(scene.rig) for scene in made} == set(range(1, 9))
    assert any((scene.person == -1).any() for scene in made)
    assert (scenes.moment(np.random.default_rng(3)).people == made[3].people).all()


def test_scenes_for_a_given_rig_put_people_where_it_looks(motions):
    scenes = replace(Scenes(MotionBank.load(motions, "train")), rig=ring(3, middle=(40, -7)))
    people = np.concatenate(
        [scenes.moment(np.random.default_rng(seed)).people for seed in range(30)]
    )
    assert root(people)[:, :2].mean(0) == pytest.approx([40, -7], abs=0.5)


def test_a_bank_gives_only_the_split_asked_for(motions):
    bank = MotionBank.load(motions, "val")
    assert (len(bank.joints), len(bank.clips), len(bank.couples)) == (4 * 130, 4, 2)


def bank_without(joint, motions, folder):
    arrays = dict(np.load(motions / "motions.npz"))
    arrays["joints_mm"] = arrays["joints_mm"].astype(float)
    arrays["joints_mm"][5:, JOINT_NAMES.index(joint)] = np.nan
    np.savez(folder / "motions.npz", **arrays)
    (folder / "clips.json").write_bytes((motions / "clips.json").read_bytes())
    return MotionBank.load(folder, "train")


def test_a_bank_that_lacks_toes_is_given_feet_and_makes_scenes(motions, tmp_path):
    bank = bank_without("left_small_toe", motions, tmp_path)
    whole = MotionBank.load(motions, "train")
    assert (bank.joints[:, : FEET[0]] == whole.joints[:, : FEET[0]]).all()
    assert np.linalg.norm(bank.joints - whole.joints, axis=-1)[:, FEET].mean() < 0.06
    assert len(Scenes(bank).line_up(np.random.default_rng(0), 8).sightings)


def test_a_bank_that_lacks_another_joint_is_refused(motions, tmp_path):
    with pytest.raises(KinevoxError, match="has no left_knee in frame 5"):
        bank_without("left_knee", motions, tmp_path)


def test_a_folder_that_is_no_bank_is_explained(tmp_path):
    with pytest.raises(KinevoxError, match="is not a motion bank"):
        MotionBank.load(tmp_path, "train")


@pytest.mark.parametrize("clip", ['{"split": "Train"}', '{"split": "train", "partner": "1"}'])
def test_a_mistyped_clip_is_refused_and_not_left_out(motions, tmp_path, clip):
    (tmp_path / "motions.npz").write_bytes((motions / "motions.npz").read_bytes())
    (tmp_path / "clips.json").write_text(f'[{{"split": "train"}}, {clip}]')
    with pytest.raises(KinevoxError, match="clip 1 has the"):
        MotionBank.load(tmp_path, "train")
