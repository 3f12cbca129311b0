"""Other tools' files, written from their own conventions and not with kinevox's readers in mind.

A calibration writer takes a folder and cameras, and returns the file to give to --calibration.
A keypoint writer takes a folder, a camera's name and each frame's people (P, K, 3).
"""

import json
import pickle
import struct

import cv2
import numpy as np
from scipy.spatial.transform import Rotation


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def spaced(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def pinhole_of(camera):
    return camera.matrix[[0, 1, 0, 1], [0, 1, 2, 2]]


def voxelpose(folder, cameras):
    tables = {
        c.name: {"R": c.rotation.tolist(), "T": (1000 * c.centre)[:, None].tolist()}
        | dict(zip(["fx", "fy", "cx", "cy"], pinhole_of(c).tolist(), strict=True))
        | {"k": c.distortion[[0, 1, 4], None].tolist(), "p": c.distortion[2:4, None].tolist()}
        for c in cameras
    }
    return put(folder / "calibration_room.json", json.dumps(tables, indent=1))


def panoptic(folder, cameras):
    tables = [
        {"name": c.name, "resolution": c.size, "K": c.matrix.tolist(), "R": c.rotation.tolist()}
        | {"distCoef": c.distortion.tolist(), "t": (100 * c.translation)[:, None].tolist()}
        for c in cameras
    ]
    document = {"calibDataSource": "dome", "cameras": tables}
    return put(folder / "calibration_band.json", json.dumps(document, indent=1))


def toml_table(key, camera, rest, unit=1):
    return (
        f"[{key}]\nsize = {list(map(float, camera.size))}\nmatrix = {camera.matrix.tolist()}\n"
        f"distortions = {camera.distortion.tolist()}\n"
        f"translation = {(unit * camera.translation).tolist()}\n{rest}\n\n"
    )


def pose2sim(folder, cameras, unit=1):
    tables = [
        toml_table(
            f"cam_{index}",
            c,
            f'name = "{c.name}"\nrotation = {cv2.Rodrigues(c.rotation)[0].ravel().tolist()}\n'
            f"fisheye = {str(c.fisheye).lower()}",
            unit,
        )
        for index, c in enumerate(cameras)
    ]
    return put(folder / "Calib.toml", "".join(tables) + "[metadata]\nerror = 0.0\n")


def caliscope(folder, cameras, rotation_count=0, key="cameras."):
    tables = [
        toml_table(
            f"{key}{index}",
            c,
            f'rotation_count = {rotation_count}\nerror = "null"\nrotation = {c.rotation.tolist()}',
        )
        for index, c in enumerate(cameras)
    ]
    ignored = toml_table(f"{key}999", cameras[0], "rotation = [0, 0, 0]\nignore = true")
    return put(folder / "camera_array.toml", "".join(tables) + ignored)


def qualisys(folder, cameras, viewrotation=0):
    def element(camera):
        x, y, z = 1000 * camera.centre
        flipped = np.ndenumerate(camera.rotation * [[1], [-1], [-1]])
        axes = " ".join(f'r{i + 1}{j + 1}="{value}"' for (i, j), value in flipped)
        fx, fy, cx, cy = 64 * (pinhole_of(camera) + np.array([0, 0, 32, 8]))
        (k1, k2, p1, p2, k3), (width, height) = camera.distortion, camera.size
        return f"""<camera active="1" serial="{camera.name}" viewrotation="{viewrotation}">
<fov_video left="32" top="8" right="{width + 31}" bottom="{height + 7}"/>
<transform x="{x}" y="{y}" z="{z}" {axes}/>
<intrinsic focalLengthU="{fx}" focalLengthV="{fy}" centerPointU="{cx}" centerPointV="{cy}"
 radialDistortion1="{k1}" radialDistortion2="{k2}" radialDistortion3="{k3}"
 tangentalDistortion1="{p1}" tangentalDistortion2="{p2}"/></camera>"""

    text = f"""<?xml version='1.0' encoding='ASCII'?>
<calibration><cameras>
<camera active="0" serial="off"><fov_video left="0" top="0" right="0" bottom="0"/></camera>
{"".join(map(element, cameras))}</cameras></calibration>"""
    return put(folder / "Calib.qca.txt", text)


def vicon(folder, cameras, radial=(0, 0, 0)):
    """Vicon's distortion model is not OpenCV's, so it is given apart."""

    def element(camera):
        fx, fy, *centre = pinhole_of(camera)
        return f"""<Camera DEVICEID="{camera.name}" PIXEL_ASPECT_RATIO="{fx / fy}" SYSTEM="DV"
 SENSOR_SIZE="{spaced(camera.size)}"><KeyFrames><KeyFrame FOCAL_LENGTH="{fx}"
 ORIENTATION="{spaced(Rotation.from_matrix(camera.rotation).as_quat())}"
 POSITION="{spaced(1000 * camera.centre)}" PRINCIPAL_POINT="{spaced(centre)}"
 VICON_RADIAL2="Vicon3Parameter {spaced([*centre, *radial])}"/></KeyFrames></Camera>"""

    markers = '<Camera DEVICEID="1" SYSTEM="MX"><KeyFrames><KeyFrame/></KeyFrames></Camera>'
    return put(folder / "Walk.xcp", f"<Cameras>{markers}{''.join(map(element, cameras))}</Cameras>")


def easymocap(folder, cameras):
    """By OpenCV's own writer, whose files EasyMocap's imitate."""
    for name in ("intri", "extri"):
        storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        for c in cameras:
            lens = {"K": c.matrix, "dist": c.distortion[None]}
            pose = {
                "R": cv2.Rodrigues(c.rotation)[0],
                "Rot": c.rotation,
                "T": c.translation[:, None],
            }
            for key, value in (lens if name == "intri" else pose).items():
                storage.write(f"{key}_{c.name}", np.ascontiguousarray(value))
        path = put(folder / f"{name}.yml", storage.releaseAndGetString())
    return path


def opencap(folder, cameras, protocol=3, name="{}.pickle"):
    for c in cameras:
        values = {"distortion": c.distortion[None], "intrinsicMat": np.asfortranarray(c.matrix)}
        values |= {"imageSize": np.array(c.size, float)[::-1, None], "rotation": c.rotation}
        values |= {"translation": 1000 * c.translation[:, None]}
        path = put(folder / name.format(c.name), pickle.dumps(values, protocol))
    return path


def _colmap_values(camera):
    lens = [*(pinhole_of(camera) + np.array([0, 0, 0.5, 0.5])), *camera.distortion, 0, 0, 0]
    x, y, z, w = Rotation.from_matrix(camera.rotation).as_quat()
    return lens, [w, x, y, z, *camera.translation]


def colmap(folder, cameras):
    lenses, images = ["# Camera list"], ["# Image list"]
    for number, c in enumerate(cameras, 1):
        lens, pose = _colmap_values(c)
        lenses.append(f"{number} FULL_OPENCV {spaced(c.size)} {spaced(lens)}")
        images += [
            f"{number} {spaced(pose)} {number} {c.name}.png",
            "1.5 2.5 -1 " * (number % 2 * 4),
        ]
    put(folder / "images.txt", "\n".join(images) + "\n")
    return put(folder / "cameras.txt", "\n".join(lenses) + "\n")


def colmap_binary(folder, cameras):
    lenses = images = struct.pack("<Q", len(cameras))
    for number, c in enumerate(cameras, 1):
        lens, pose = _colmap_values(c)
        lenses += struct.pack("<IiQQ12d", number, 6, *c.size, *lens)
        images += struct.pack("<I7dI", number, *pose, number) + f"{c.name}/0.png\0".encode()
        images += struct.pack("<Qddq", 1, 1.5, 2.5, -1)
    put(folder / "cameras.bin", lenses)
    return put(folder / "images.bin", images)


TEXT_CALIBRATIONS = [voxelpose, panoptic, pose2sim, caliscope, qualisys, vicon, easymocap, colmap]
CALIBRATIONS = [*TEXT_CALIBRATIONS, opencap, colmap_binary]


def openpose(folder, name, frames):
    for number, people in frames.items():
        rows = [{"pose_keypoints_2d": person.ravel().tolist()} for person in people]
        put(
            folder / f"{name}_json/{name}_{number:012}_keypoints.json", json.dumps({"people": rows})
        )


def easymocap_annots(folder, name, frames):
    for number, people in frames.items():
        rows = [{"personID": 0, "keypoints": person.tolist()} for person in people]
        put(folder / f"annots/{name}/{number:06}.json", json.dumps({"annots": rows}))


def _results(frames, label):
    return json.dumps(
        [
            {"image_id": label(number), "keypoints": person.ravel().tolist(), "score": 2.9}
            for number, people in frames.items()
            for person in people
        ]
    )


def coco(folder, name, frames):
    put(folder / f"keypoints/{name}.json", _results(frames, int))


def alphapose(folder, name, frames):
    put(folder / f"pose/{name}/alphapose-results.json", _results(frames, "{}.jpg".format))


def _instances(people):
    return [{"keypoints": p[:, :2].tolist(), "keypoint_scores": p[:, 2].tolist()} for p in people]


def mmpose(folder, name, frames):
    rows = [{"frame_id": n, "instances": _instances(people)} for n, people in frames.items()]
    put(folder / f"predictions/{name}.json", json.dumps(rows))


def mmpose_demo(folder, name, frames, points=()):
    rows = [{"frame_id": n + 1, "instances": _instances(people)} for n, people in frames.items()]
    document = {"meta_info": {"keypoint_id2name": dict(enumerate(points))}, "instance_info": rows}
    put(folder / f"results_{name}.json", json.dumps(document))


def mmpose_images(folder, name, frames):
    for number, people in frames.items():
        put(folder / f"predictions/{name}/{number}.json", json.dumps(_instances(people)))


def deeplabcut(folder, name, frames, points, ending=""):
    count = max(map(len, frames.values()))
    columns = [
        ("DLC_resnet50", f"person{who}", point, role)
        for who in range(count)
        for point in points
        for role in ("x", "y", "likelihood")
    ]
    labels = ("scorer", "individuals", "bodyparts", "coords")
    rows = [
        row for row in zip(labels, *columns, strict=True) if count > 1 or row[0] != "individuals"
    ]
    for number, people in frames.items():
        rows.append([number, *np.ravel(people), *[""] * (len(columns) - np.size(people))])
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    return put(folder / f"{name}DLC_resnet50_gaitMay5shuffle1_50000{ending}.csv", text)


KEYPOINTS = [openpose, easymocap_annots, coco, alphapose, mmpose, mmpose_demo, mmpose_images]
