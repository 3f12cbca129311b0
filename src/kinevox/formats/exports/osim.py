"""An OpenSim model of one person: bodies, joints and markers, and no muscles."""

from math import radians
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from kinevox.analysis.mass import SEGMENT_MASSES
from kinevox.body.landmarks import LANDMARKS
from kinevox.body.model import CARRIERS, PATHS, Vector
from kinevox.body.segments import Segments
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import SEGMENT_NAMES, SEGMENTS
from kinevox.formats.exports.markers import Markers
from kinevox.formats.exports.rajagopal import (
    JOINTS,
    TO_BODY,
    Joint,
    neutral_origin,
    place_on_parent,
)
from kinevox.storage.signature import BLANK, signing

_ADULT_KG = 70  # of the model's adult. Others are given the same body mass index.
# Each body's segment in de Leva's table and its share of that, and for the model's adult its
# centre of mass and the radii of a solid ellipsoid, in metres on its own axes. For its centre, a
# long bone has the segment that begins at its far end. The pelvis's share is the lower trunk's.
_SOLIDS: dict[str, tuple[str, float, Vector | str, Vector]] = {
    "pelvis": ("trunk", 0.275, (-0.065, -0.02, 0), (0.1, 0.1, 0.15)),
    "torso": ("trunk", 0.675, (0.04, 0.09, 0), (0.11, 0.25, 0.16)),
    "head": ("head", 1, (0.015, 0.02, 0), (0.1, 0.12, 0.08)),
    "scapula": ("trunk", 0.025, (0, 0, 0), (0.05, 0.05, 0.05)),
    "humerus": ("upper_arm", 0.5, "left_forearm", (0.045, 0.16, 0.045)),
    "ulna": ("forearm", 0.5, "left_hand", (0.036, 0.14, 0.036)),
    "hand": ("hand", 0.5, (0, -0.068, 0), (0.042, 0.09, 0.018)),
    "femur": ("thigh", 0.5, "left_shank", (0.08, 0.25, 0.08)),
    "tibia": ("shank", 0.5, "left_foot", (0.052, 0.23, 0.052)),
    "calcn": ("foot", 0.425, (0.04, -0.04, 0), (0.11, 0.035, 0.042)),
    "toes": ("foot", 0.075, (0.025, -0.008, 0), (0.04, 0.015, 0.042)),
}
_RANGE = 1000  # radians or metres. Angles are unwrapped, and the fit has already limited them.


def write_osim(
    name: str, person: Segments, markers: Markers, pose: dict[str, float], path: Path
) -> None:
    """Its default `pose`, in degrees and metres, is where OpenSim's inverse kinematics starts."""
    document = Element("OpenSimDocument", Version="40000")
    model = _add(document, "Model", name, credits=BLANK, length_units="meters", force_units="N")
    _add(model, "Ground", "ground")
    bodies, joints, marker_set = (
        _add(_add(model, tag, tag.lower()), "objects")
        for tag in ("BodySet", "JointSet", "MarkerSet")
    )
    for joint in JOINTS.values():
        _add_body(bodies, joint.body, person)
        _add_joint(joints, joint, place_on_parent(joint, person), pose)
    for marker, (joint, place) in _marker_places(person, markers).items():
        location = TO_BODY.apply(place - neutral_origin(joint, person))
        frame = f"/bodyset/{joint.body}"
        _add(marker_set, "Marker", marker, socket_parent_frame=frame, location=location)
    indent(document)
    with signing(path) as temporary:
        ElementTree(document).write(temporary, "UTF-8", xml_declaration=True)


def _add_body(parent: Element, name: str, person: Segments) -> None:
    segment, share, place, extent = _SOLIDS[name.partition("_")[0]]
    own, size = SEGMENT_MASSES[segment], person.size
    mass, radii = share * own.percent / 100 * _ADULT_KG * size**2, size * np.array(extent)
    if isinstance(place, str):
        centre = own.along * TO_BODY.apply(person.vectors[SEGMENT_NAMES.index(place)])
    else:
        centre = size * np.array(place)
    inertia = [*mass * (radii @ radii - radii**2) / 5, 0, 0, 0]
    body = _add(parent, "Body", name, mass=mass, mass_center=centre, inertia=inertia)
    frame = _add_frame(_add(body, "components"), "centre", "..", centre)
    _add(_add(frame, "attached_geometry"), "Ellipsoid", "shape", socket_frame="..", radii=radii)


def _add_joint(parent: Element, joint: Joint, place: Floats, pose: dict[str, float]) -> None:
    sockets = {"socket_parent_frame": "on_parent", "socket_child_frame": f"/bodyset/{joint.body}"}
    element = _add(parent, "CustomJoint", joint.name, **sockets)
    coordinates = _add(element, "coordinates")
    for name in joint.coordinates:
        value = pose[name] if name in joint.slides else radians(pose[name])
        _add(coordinates, "Coordinate", name, default_value=value, range=[-_RANGE, _RANGE])
    carrier = f"/bodyset/{joint.parent}" if joint.parent else "/ground"
    _add_frame(_add(element, "frames"), "on_parent", carrier, place)
    transform = _add(element, "SpatialTransform")
    axes = joint.frame.apply(np.eye(3)[["XYZ".index(axis) for axis in joint.order]])
    axes[: len(joint.signs)] *= np.array(joint.signs)[:, None]
    for kind, names, directions, neutral in (
        ("rotation", list(joint.rotations), axes, radians(joint.neutral_deg)),
        ("translation", joint.slides, np.eye(3), 0),
    ):
        for index, direction in enumerate(directions):
            axis = _add(transform, "TransformAxis", f"{kind}{index + 1}", axis=direction)
            if index < len(names):
                _add(axis, "coordinates").text = names[index]
                intercept = -neutral if index == len(names) - 1 else 0
                _add(axis, "LinearFunction", "function", coefficients=[1, intercept])
            else:
                _add(axis, "Constant", "function", value=0)


def _add_frame(parent: Element, name: str, carrier: str, place: Floats) -> Element:
    return _add(parent, "PhysicalOffsetFrame", name, socket_parent=carrier, translation=place)


def _marker_places(person: Segments, markers: Markers) -> dict[str, tuple[Joint, Floats]]:
    """Each marker's body, and its place in neutral standing."""
    neutral, found = PATHS @ person.vectors, {}
    for name, pair in zip(markers.names, SEGMENTS + markers.joints, strict=True):
        first, second = (SEGMENT_NAMES[carrier] for carrier in CARRIERS[pair])
        if first != second:  # the middle of the shoulders
            joint = JOINTS["torso"]
        elif first.endswith("clavicle"):
            joint = JOINTS[f"scapula_{first[0]}"]
        else:
            joint = _carrier(first, first)
        found[name] = joint, neutral[pair].mean(0)
    for name in markers.virtual:
        own = LANDMARKS[name]
        place = neutral[SEGMENT_NAMES.index(own.origin)] + own.offset(person)
        found[name] = _carrier(own.axes, own.origin), place
    return found


def _carrier(axes: str, origin: str) -> Joint:
    """The body that turns with a segment. Of several, the one with this origin, or the first."""
    return max((j for j in JOINTS.values() if j.axes == axes), key=lambda j: j.origin == origin)


def _add(parent: Element, tag: str, name: str | None = None, /, **properties: object) -> Element:
    """Properties are text, a number or several numbers."""
    element = SubElement(parent, tag, {"name": name} if name else {})
    for key, value in properties.items():
        if not isinstance(value, str):
            value = " ".join(
                f"{number:.9g}" for number in np.array(value, float, ndmin=1).round(12)
            )
        SubElement(element, key).text = value
    return element
