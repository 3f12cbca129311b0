import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mishaps import by_number, checked, resaved, strollers, transform
from studio import error_mm, film, ring, walk, write_recording

import kinevox
from kinevox.calibration.rig_check import check_before
from kinevox.calibration.world import ADULT_HEIGHT_M, degrees_between
from kinevox.core.skeleton import body_size
from kinevox.evaluation.synthetic_takes import STANDARD_FAULTS

RIG, PEOPLE = ring(3), strollers(60)
SAMPLE = by_number(film(RIG, PEOPLE, STANDARD_FAULTS)[::4])
UNSTATED, ARBITRARY = ("unit", "up"), ("unit", "scale", "up")


def settled(networks, rig, sample=SAMPLE, height=None):
    survey = check_before(rig, [sample], networks.depth, height)
    assert not survey.faults
    return survey.world


def span(rig):
    return np.linalg.norm(rig.centres[0] - rig.centres[1])


def test_a_true_calibration_is_left_exactly_as_it_is(networks):
    world = settled(networks, RIG)
    assert world.as_stated
    assert (world.rig.centres == RIG.centres).all()
    assert (world.rig.to_upright == np.eye(4)).all()


@given(
    degrees=st.tuples(*[st.floats(-180, 180)] * 3),
    shift=st.tuples(*[st.floats(-1e6, 1e6)] * 3),
    per_metre=st.sampled_from([1, 100, 1000]),
)
@settings(max_examples=15)
def test_any_axes_origin_and_usual_unit_are_found(networks, degrees, shift, per_metre):
    to_file = transform(degrees, shift)
    rig = settled(networks, resaved(RIG, to_file, per_metre, UNSTATED)).rig
    assert span(rig) == pytest.approx(span(RIG))
    assert degrees_between(rig.to_upright[2, :3], to_file[:3, 2]) < 4.5
    assert np.abs(rig.upright().centres).max() < 110
    assert rig.upright().centres[:, 2].mean() == pytest.approx(2.4, abs=0.1)


@pytest.mark.parametrize(
    ("degrees", "per_metre", "unknown", "words"),
    [
        ((-90, 0, 0), 1000, UNSTATED, r"millimetres, \+Y up, the floor at -?0\.0"),
        ((90, 0, 0), 100, UNSTATED, "centimetres, -Y up"),
        ((-90, 0, 0), 1, (), r"lengths as stated, \+Y up \(not as its format has it\)"),
        ((0, 0, 0), 0.001, (), r"a unit 1000 times its format's, \+Z up,"),
        ((20, 0, 0), 1, (), r"up (19|20|21) degrees from \+Z"),
    ],
)
def test_one_line_says_what_was_concluded(networks, degrees, per_metre, unknown, words):
    world = settled(networks, resaved(RIG, transform(degrees), per_metre, unknown))
    assert re.search(words, world.conclusion)
    assert span(world.rig) == pytest.approx(span(RIG))


@pytest.mark.parametrize("unknown", [(), UNSTATED])
@pytest.mark.parametrize("size", [1.1, 0.55])
def test_an_oversize_world_or_a_child_is_never_rescaled(networks, size, unknown):
    rig = resaved(RIG, transform(), size, unknown)
    assert span(settled(networks, rig).rig) == span(rig)


@pytest.mark.parametrize("height", [None, 1.2])
def test_an_arbitrary_scale_comes_from_the_peoples_height(networks, height):
    rig = settled(networks, resaved(RIG, transform(), 0.9, ARBITRARY), height=height).rig
    size = np.mean(body_size(np.array(PEOPLE))) * span(rig) / span(RIG)
    assert size == pytest.approx((height or ADULT_HEIGHT_M) / ADULT_HEIGHT_M, rel=0.04)


@pytest.mark.parametrize("views", [1, 3])
def test_someone_who_lies_down_does_not_overturn_the_calibrations_up(networks, views):
    rig, lying = ring(views), walk(12, speed=0.1) @ transform((90, 0, 0))[:3, :3].T + [0, 0.8, 0.1]
    assert settled(networks, rig, by_number(film(rig, [lying]))).as_stated


def run_in(tmp_path, rig, people, saved, **options):
    recording = kinevox.open_recording(write_recording(tmp_path, rig, film(rig, people)))
    return kinevox.run(replace(recording, rig=saved), **options)


@pytest.mark.parametrize(
    ("views", "degrees", "shift", "per_metre", "unknown", "limit_mm"),
    [
        (3, (-70, 10, 0), (1, 2, 3), 1000, (), 15),
        (3, (0, 0, 30), (5e5, 4e6, 300), 1, (), 15),
        (1, (-90, 0, 0), (0, 0, 0), 1000, UNSTATED, 150),
        (1, (90, 0, 0), (0, 0, 0), 100, (), 150),
        (1, (0, 0, 0), (0, 0, 7), 1, (), 350),
    ],
)
def test_results_are_in_metres_on_the_files_own_axes_and_origin(
    tmp_path, views, degrees, shift, per_metre, unknown, limit_mm
):
    rig, person, to_file = ring(views), walk(20), transform(degrees, shift)
    result = run_in(tmp_path, rig, [person], resaved(rig, to_file, per_metre, unknown))
    kinevox.save(result, tmp_path / "result.npz")
    joints = kinevox.load(tmp_path / "result.npz").joints[:, :17]
    assert error_mm(joints, person[:, :17] @ to_file[:3, :3].T + shift) < limit_mm
    assert joints.dtype == (np.float64 if max(shift) > 1e5 else np.float32)


@pytest.mark.parametrize("first", [1500, 1994])
def test_a_room_that_is_empty_for_long_still_gives_its_world(tmp_path, first):
    person = walk(6)
    frames = [replace(f, number=first + f.number) for f in film(RIG, [person])]
    recording = kinevox.open_recording(write_recording(tmp_path, RIG, frames))
    saved = resaved(RIG, transform(), 1000, UNSTATED)
    result = kinevox.run(replace(recording, rig=saved, numbers=range(2000)))
    assert error_mm(result.joints[:, :17], person[:, :17]) < 15


def stated_floors(result):
    lines = " ".join(result.metadata.notes)
    return [float(metres) for metres in re.findall(r"the floor at (\S+) m", lines)]


def test_the_result_has_the_floor_that_was_stated_though_someone_stands_below_it(tmp_path):
    people = [
        walk(20, start=(x, -0.4), ground=-0.25 * (x == 0)) for x in (-1.5, -0.75, 0, 0.75, 1.5)
    ]
    result = run_in(tmp_path, ring(4), people, ring(4))
    assert stated_floors(result) == pytest.approx([0], abs=0.03)
    assert -result.metadata.rig.to_upright[2, 3] == pytest.approx(
        stated_floors(result)[0], abs=0.005
    )


@pytest.mark.parametrize("ground", [-0.2, 0.05, 0.2])
def test_every_trial_keeps_a_laboratorys_origin_exactly(tmp_path, ground):
    person = walk(12, ground=ground)
    result = run_in(tmp_path, RIG, [person], RIG)
    assert (result.metadata.rig.to_upright == np.eye(4)).all()
    [feet] = re.findall(r"as calibrated \(the feet suggest (\S+) m", result.metadata.notes[0])
    assert float(feet) == pytest.approx(ground, abs=0.03)


def test_a_pipeline_without_a_survey_keeps_the_origin_too():
    pipeline = kinevox.Pipeline(RIG)
    moments = [pipeline.observe(frame) for frame in film(RIG, [walk(8, ground=0.1)])]
    assert (pipeline.result(moments, 30).metadata.rig.to_upright == np.eye(4)).all()


@pytest.mark.parametrize(("degrees", "zero"), [((-90, 0, 0), 0), ((25, 0, 0), 0.2)])
def test_the_origin_is_kept_if_any_axis_is_up_but_not_on_tilted_axes(networks, degrees, zero):
    sample = by_number(film(RIG, [walk(8, ground=0.2)]))
    world = settled(networks, resaved(RIG, transform(degrees), 1000, UNSTATED), sample)
    assert -world.rig.to_upright[2, 3] == pytest.approx(zero, rel=0.25, abs=1e-12)


def test_the_whole_take_corrects_a_floor_that_a_sample_put_on_a_box(networks):
    on_a_box = by_number(film(RIG, [walk(8, ground=0.5)]))
    ahead = check_before(RIG, [on_a_box], networks.depth, None)
    behind = checked(RIG, SAMPLE, networks, ahead)
    floors = [-survey.rig.to_upright[2, 3] for survey in (ahead, behind)]
    assert floors == pytest.approx([0.5, 0], abs=0.04)


@pytest.mark.parametrize(("lean", "unknown"), [(22, ()), (-15, ()), (22, ("up",))])
def test_the_feet_of_a_runner_outweigh_their_lean(networks, lean, unknown):
    runner = walk(60, start=(0, -3), speed=3)
    runner[..., 1] += runner[..., 2] * np.sin(np.radians(lean))
    runner[..., 2] *= np.cos(np.radians(lean))
    rig = resaved(ring(2, 7), transform((0, 8, 0) if unknown else (0, 0, 0)), unknown=unknown)
    world = settled(networks, rig, by_number(film(ring(2, 7), [runner])[::3]))
    assert np.abs(world.rig.upright().centres[:, 2] - ring(2, 7).centres[:, 2]).max() < 0.3


@pytest.mark.parametrize("scale", [0.6, 1.4])
def test_a_given_height_corrects_a_stated_scale_and_without_it_the_size_is_said(networks, scale):
    rig, height = resaved(RIG, np.eye(4), scale), ADULT_HEIGHT_M * body_size(PEOPLE[0]).mean()
    assert span(settled(networks, rig, height=height).rig) == pytest.approx(span(RIG), rel=0.05)
    assert "m tall. If not, give --height" in settled(networks, rig).conclusion
