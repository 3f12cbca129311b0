"""`--people` in a stream."""

from results import away
from studio import film, ring, walk

from kinevox import Settings
from kinevox.core.skeleton import root
from kinevox.pipeline import Pipeline
from kinevox.tracking.selection import Selection


def test_a_place_is_kept_until_its_track_is_forgotten():
    selection = Selection(2)
    frames = [(0, [5]), (1, [7, 6, 5]), (2, [6, 5]), (3, [6, 7]), (5.5, [6, 8, 7])]
    assert [selection.choose(*frame) for frame in frames] == [[5], [7, 5], [5], [7], [6, 7]]


def test_a_bystander_does_not_take_over_while_the_subject_is_hidden():
    rig, subject = ring(3), away(walk(30, speed=0.2), slice(16, 22))
    bystander = away(walk(30, (1.5, 0), speed=0.2), slice(5))
    pipeline = Pipeline(rig, Settings(people=1))
    poses = [pipeline.step(frame) for frame in film(rig, [subject, bystander])]
    assert all(abs(root(pose.joints)[0]) < 0.3 for people in poses for pose in people)
    assert [len(poses[frame]) for frame in (10, 18, 29)] == [1, 0, 1]
