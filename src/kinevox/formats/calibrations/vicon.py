"""Vicon's `.xcp`: XML with positions in millimetres, Z up, and quaternions with the scalar last."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.formats.calibrations.checks import checked_camera, numbers, pinhole
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.calibrations.radial import with_radial_distortion
from kinevox.formats.reading import parse_xml, read_text

_DISTORTION_MODEL = "Vicon3Parameter"


def _read(path: Path) -> Listing:
    return Listing(
        [
            _entry({**camera.attrib, **pose.attrib})
            for camera in capped(parse_xml(read_text(path)).iterfind("Camera"))
            if _is_video(camera) and (pose := camera.find("KeyFrames/KeyFrame")) is not None
        ]
    )


def _is_video(camera: ElementTree.Element) -> bool:
    """The rest see only markers."""
    return camera.get("SYSTEM") == "DV" or camera.get("ISDV", "0") != "0"


def _entry(fields: dict[str, str]) -> Entry:
    name = fields["DEVICEID"]

    def values(key: str, count: int) -> Floats:
        return numbers(fields[key].split(), (count,), f"{key} of camera {name}")

    (focal,), (aspect,) = values("FOCAL_LENGTH", 1), values("PIXEL_ASPECT_RATIO", 1)
    rotation = Rotation.from_quat(values("ORIENTATION", 4)).as_matrix()
    camera = checked_camera(
        name,
        size=values("SENSOR_SIZE", 2),
        matrix=pinhole(focal, float(focal) / float(aspect), *values("PRINCIPAL_POINT", 2)),
        rotation=rotation,
        translation=-rotation @ values("POSITION", 3) / 1000,
        distortion=np.zeros(4),
    )
    # The polynomial runs from the distorted pixel to the undistorted one, the reverse of OpenCV's.
    growth = np.polynomial.Polynomial([1, *_radial_terms(fields, name)])
    if growth.coef[1:].any():
        camera = with_radial_distortion(camera, lambda radii: radii * growth((focal * radii) ** 2))
    return Entry(camera, windowed=True)


def _radial_terms(fields: dict[str, str], name: str) -> Floats:
    """The coefficients of r^2, r^4 and so on, with r in pixels."""
    what = f"distortion of camera {name}"
    if "VICON_RADIAL2" not in fields:
        return numbers(fields.get("VICON_RADIAL", "").split(), (-1,), what)
    model, *values = fields["VICON_RADIAL2"].split()
    if model != _DISTORTION_MODEL:
        raise ValueError(
            f"camera {name} has the distortion model {model}, and only {_DISTORTION_MODEL} is known"
        )
    return numbers(values, (5,), what)[2:]  # after a repeat of the principal point


FORMAT = CalibrationFormat("Vicon .xcp", (".xcp",), marked(r"<Cameras[\s>]"), _read)
