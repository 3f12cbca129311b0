"""OpenPose's folder of frames, which Pose2Sim and AlphaPose also write, and EasyMocap's."""

from typing import Any

from kinevox.formats.keypoints.frames import folder_format


def _people(frame: dict[str, Any]) -> list[Any]:
    # Pose2Sim keeps a person's place in the list with an empty entry.
    return [
        person.get("pose_keypoints") or person["pose_keypoints_2d"]  # OpenPose 1.2 had the first
        for person in frame["people"]
        if person
    ]


def _annotations(frame: dict[str, Any]) -> list[Any]:
    return [person["keypoints"] for person in frame["annots"]]


FORMAT = folder_format("an OpenPose frame", '"people"', _people)
EASYMOCAP = folder_format("an EasyMocap frame", '"annots"', _annotations)
