"""Gait against walks and runs with known events."""

from dataclasses import replace

import numpy as np
import pytest
from movements import STANDING, STEP_WIDTH_M, jumping, squatting, stepping, turned
from results import TO_UPRIGHT, away, result_of, without
from studio import FPS, capture, film, ring

from kinevox import KinevoxError, Rig, analyse_gait
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import FEET, LEFT_ANKLE, LEGS

WALK = stepping(6)
RUN = {"stride_s": 0.72, "stride_m": 2.4, "stance": 0.35}


def assert_events(gait, seconds, stride_s=1.1, stance=0.62, within_s=0.03, **_):
    for side, first in (("left", 0.3), ("right", 0.8)):
        for kind, phase in (("strike", first), ("toe_off", first + stance)):
            true = np.arange(phase % 1 * stride_s, seconds, stride_s)
            own = gait.events[(gait.events["side"] == side) & (gait.events["kind"] == kind)]
            assert own["time"][own["time"] < seconds] == pytest.approx(true, abs=within_s)


@pytest.mark.parametrize("on_belt", [False, True])
@pytest.mark.parametrize("style", [{"stride_s": 1.1, "stride_m": 1.3, "stance": 0.62}, RUN])
def test_events_and_strides_overground_and_on_a_treadmill(style, on_belt):
    speed = style["stride_m"] / style["stride_s"]
    gait = analyse_gait(result_of([stepping(6, **style, belt=on_belt * speed)]))
    assert_events(gait, 5.92, **style)
    assert len(gait.strides) == (gait.events["kind"] == "strike").sum() - 2
    assert gait.strides["stride_s"] == pytest.approx(style["stride_s"], abs=0.012)
    assert gait.strides["stride_m"] == pytest.approx(style["stride_m"], rel=0.02)
    assert gait.strides["speed_m_s"] == pytest.approx(speed, rel=0.03)
    assert gait.strides["step_width_m"] == pytest.approx(STEP_WIDTH_M, abs=0.005)
    assert gait.strides["stance_percent"] == pytest.approx(100 * style["stance"], abs=7)
    assert gait.notes == ()


def test_a_filmed_walk_gives_its_strides():
    rig = ring(3, middle=(0, 2))
    gait = analyse_gait(capture(rig, film(rig, [stepping(3.4)])))
    assert gait.strides["side"].tolist() == ["left", "right", "left", "right"]
    assert gait.strides["stride_m"] == pytest.approx(1.3, rel=0.02)
    assert gait.strides["strike_s"] == pytest.approx(0.33 + 0.55 * np.arange(4), abs=0.04)


def test_a_limp_shows_in_the_steps_and_not_in_the_strides():
    gait = analyse_gait(result_of([WALK, stepping(6, limp_m=0.065)]))
    limp = gait.strides[gait.strides["track"] == 1]
    assert limp["step_m"] == pytest.approx(np.where(limp["side"] == "left", 0.715, 0.585), abs=0.02)
    assert gait.symmetry(1)["step_m"] == pytest.approx(20, abs=1)
    assert gait.symmetry(1)["stride_m"] == pytest.approx(0, abs=0.5)
    assert gait.symmetry(0)["step_m"] == pytest.approx(0, abs=1)
    assert gait.symmetry(2) == {}


def test_cycles_run_from_strike_to_strike_in_the_order_of_the_strides():
    result = result_of([WALK, stepping(6, **RUN)])
    gait = analyse_gait(result)
    cycles = gait.cycles(np.column_stack([result.time, result.track]), 11)
    strides = gait.strides[:, None]
    true = strides["strike_s"] + strides["stride_s"] * np.linspace(0, 1, 11)
    assert cycles[..., 0] == pytest.approx(true)
    assert (cycles[..., 1] == strides["track"]).all()
    with pytest.raises(KinevoxError, match="each of the result's 360 rows"):
        gait.cycles(result.time[:180])


def test_every_other_frame_keeps_the_clock():
    gait = analyse_gait(result_of([WALK[::2]], frames=range(0, len(WALK), 2)))
    assert gait.strides["strike_s"] == pytest.approx(0.33 + 0.55 * np.arange(9), abs=0.05)
    assert gait.events["frame"] == pytest.approx(FPS * gait.events["time"])


def unseen(joints, rows):
    result = result_of([WALK])
    result.views[rows, joints] = 0
    return result


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (result_of([away(WALK, slice(85, 95))]), "for a gap: 2 of track 0"),
        (result_of([WALK], frames=[*range(90), *range(900, 990)]), "for a gap"),
        (unseen(LEGS, slice(85, 95)), "a leg was not seen: 10 of track 0"),
        (unseen(LEFT_ANKLE, slice(70, 110)), "a leg was not seen"),
        (result_of([turned(WALK, np.clip(3 * np.arange(180) - 240, 0, 60))]), "for a turn"),
    ],
)
def test_a_stride_that_cannot_be_trusted_is_left_out_with_the_reason(result, reason):
    gait = analyse_gait(result)
    ends = gait.strides["strike_s"] + gait.strides["stride_s"]
    assert len(gait.strides) >= 3
    assert not ((gait.strides["strike_s"] < 2.8) & (ends > 3.2)).any()
    assert reason in " ".join(gait.notes)


@pytest.mark.parametrize("turning_frame", [140, 150, 160])
def test_the_strides_around_a_reversal_are_left_out_though_the_trunk_never_turns(turning_frame):
    gait = analyse_gait(result_of([np.vstack([WALK[:turning_frame], WALK[turning_frame::-1]])]))
    is_backward = gait.strides["strike_s"] > turning_frame / FPS
    assert min(is_backward.sum(), (~is_backward).sum()) >= 3
    assert gait.strides["stride_m"] == pytest.approx(1.3, rel=0.03)
    assert "for a reversal" in " ".join(gait.notes)


def test_an_assumed_rate_leaves_lengths_and_no_times():
    gait = analyse_gait(result_of([WALK], fps_assumed=True))
    assert gait.strides["stride_m"] == pytest.approx(1.3, rel=0.02)
    assert np.isnan(gait.strides[["strike_s", "stride_s", "speed_m_s"]].tolist()).all()
    assert set(gait.symmetry(0)) == {"stride_m", "step_m", "step_width_m", "stance_percent"}
    assert "--fps" in gait.notes[0]


@pytest.mark.parametrize(
    ("place", "empty", "reason"),
    [
        ([9, 3, 1], {"step_width_m"}, "no step width"),
        ([0, -5, 1], {"stride_m", "step_m", "speed_m_s"}, "no lengths or speed"),
        ([0, 3, 12], set(), ""),
    ],
)
def test_one_camera_gives_no_length_along_its_line_of_sight(place, empty, reason):
    result = result_of([WALK])
    camera = aimed_camera("", np.array(place, float), np.array([0, 3.5, 1]), 1.1, (1280, 960))
    rig = Rig((camera.moved(np.linalg.inv(TO_UPRIGHT)),), TO_UPRIGHT)
    gait = analyse_gait(replace(result, metadata=replace(result.metadata, rig=rig)))
    assert len(gait.strides) == 9
    assert {name for name, mean in gait.means(0).items() if np.isnan(mean)} == empty
    assert not empty & gait.symmetry(0).keys()
    assert reason in " ".join(gait.notes)


def test_ten_frames_a_second_give_no_stance():
    gait = analyse_gait(result_of([WALK[::3]], frames=range(0, len(WALK), 3)))
    assert gait.strides["stride_s"] == pytest.approx(1.1, abs=0.05)
    assert np.isnan(gait.strides[["toe_off_s", "stance_percent"]].tolist()).all()
    assert "need 15 frames a second" in gait.notes[0]


def test_ankles_stand_in_for_lacking_feet():
    gait = analyse_gait(result_of([without(WALK, FEET)]))
    assert_events(gait, 5.92)
    assert "no feet" in gait.notes[0]


def test_a_foot_that_pauses_in_the_air_lands_only_if_the_contacts_say_so():
    frames = np.insert(np.arange(len(WALK)), 70, [70] * 8)  # the left foot is in mid-swing
    result = result_of([WALK[frames]])
    contact = np.zeros((len(frames), 4), np.float32)
    assert len(analyse_gait(replace(result, contact=contact)).events) == 21
    contact[70:78, :2] = 1
    assert len(analyse_gait(replace(result, contact=contact)).events) == 23


@pytest.mark.parametrize(
    "joints",
    [
        STANDING + np.random.default_rng(0).normal(0, 0.008, (300, 23, 3)),
        squatting([0.4] * 3, back_m=0.3),
        jumping(0.3),
        WALK[:1],
        away(WALK, slice(None)),
        without(WALK, LEGS),
    ],
)
def test_who_does_not_walk_has_no_events(joints):
    result = result_of([joints])
    gait = analyse_gait(result)
    assert len(gait.events) == len(gait.strides) == len(gait.cycles(result.time)) == 0
    assert "No stride was found" in gait.notes[-1]
