"""Repetitions and the centre of mass against known movements."""

import numpy as np
import pytest
from movements import LEG_M, STANDING, jumping, squatting, stepping
from results import result_of, without

from kinevox import centre_of_mass, find_repetitions
from kinevox.core.skeleton import EARS, FACE, FEET, LEFT_ANKLE, LEFT_FOOT, root


def table_of(joints, **metadata):
    noise = np.random.default_rng(0).normal(0, 0.002, joints.shape)
    return find_repetitions(result_of([joints + noise], **metadata)).table


def test_squats_are_counted_with_their_depths_and_a_dip_is_not():
    table = table_of(squatting([0.4, 0.05, 0.25], back_m=0))
    assert table["kind"].tolist() == ["squat", "squat"]
    assert table["height_m"] == pytest.approx([0.4, 0.25], abs=0.01)
    assert table["start_s"] == pytest.approx([1.14, 5.14], abs=0.04)
    assert table["end_s"] == pytest.approx([1.86, 5.86], abs=0.05)
    true = 2 * np.degrees(np.arccos((0.826 - np.array([0.4, 0.25])) / LEG_M))
    assert table["knee_flexion_deg"] == pytest.approx(true, abs=2)


def test_rises_from_a_seat_count_though_the_take_starts_and_ends_seated():
    table = table_of(squatting([0.4] * 3, back_m=0.4)[30:150])
    assert table["kind"].tolist() == ["sit_to_stand"] * 2


@pytest.mark.parametrize("height", [0.1, 0.3, 0.6])
def test_a_jump_has_its_height_and_flight_and_its_crouch_is_no_squat(height):
    [jump] = table_of(jumping(height))
    assert jump["kind"] == "jump"
    assert jump["height_m"] == pytest.approx(height, abs=0.015)
    assert jump["start_s"] == pytest.approx(1, abs=0.02)
    assert jump["duration_s"] == pytest.approx(np.sqrt(8 * height / 9.81), abs=0.02)


def test_running_and_being_lifted_slowly_are_no_jumps():
    lifted = (
        STANDING + np.outer(0.1 * np.sin(np.linspace(0, 3 * np.pi, 120)) ** 2, [0, 0, 1])[:, None]
    )
    repetitions = find_repetitions(result_of([stepping(4, 0.72, 2.4, 0.25), lifted]))
    assert len(repetitions.table) == 0
    assert repetitions.notes == ("No squat, rise from a seat or jump was found.",)


def test_an_assumed_rate_leaves_the_height_and_no_times():
    [squat] = table_of(squatting([0.4]), fps_assumed=True)
    assert squat["height_m"] == pytest.approx(0.4, abs=0.02)
    assert np.isnan(squat["duration_s"])


def test_the_centre_of_mass_lies_just_above_the_hips_and_weighs_each_segment():
    centre = centre_of_mass(STANDING)
    assert centre - root(STANDING) == pytest.approx([0, 0.02, 0.06], abs=0.025)
    assert centre_of_mass(STANDING + 100) == pytest.approx(centre + 100)
    moved = STANDING.copy()
    moved[[LEFT_ANKLE, *LEFT_FOOT], 1] += 1
    assert centre_of_mass(moved)[1] - centre[1] == pytest.approx(0.0133 + 0.437 * 0.0457)
    for lacking in (FEET, EARS, FACE):
        assert centre_of_mass(without(STANDING, lacking)) == pytest.approx(centre, abs=0.015)
