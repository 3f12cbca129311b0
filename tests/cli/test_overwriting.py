"""No command costs a user a file."""

import json
import os
import re
import shutil
import stat
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from results import kinevox_says, result_of
from studio import film, ring, walk, write_recording

import kinevox
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.formats.exports.overwriting import require_replaceable
from kinevox.storage.signature import BLANK, read_signature

PEOPLE = [walk(4), walk(4, (1.5, 0)), walk(4, (-1.5, 0))]
UNSIGNED = ["a.csv", "a-angles.csv", "a.rrd"]
SIGNED = [
    *(f"a.{kind}" for kind in ("npz", "c3d", "trc", "bvh", "glb", "json", "mp4", "jpg", "png")),
    *("a.mot", "a.svg", "a.pdf", "a-angles.png"),
]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinevox.save(result_of(PEOPLE), "r.npz")
    return partial(kinevox_says, capsys)


@pytest.fixture
def take(command):
    return write_recording(Path("take"), ring(3), film(ring(3), PEOPLE[:1]))


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def is_refused(command, *arguments):
    before = files()
    status, said = command(*arguments)
    return (status, "--overwrite" in said, files()) == (1, True, before)


def is_replaceable(name):
    try:
        require_replaceable(Path(name), False)
    except kinevox.KinevoxError:
        return False
    return True


def write_video(name, **options):
    with av.open(name, "w") as file:
        stream = file.add_stream("libx264", 30, options)
        stream.codec_context.width, stream.codec_context.height = 64, 32
        image = np.full((32, 64, 3), 90, np.uint8)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(stream.encode())


@pytest.mark.parametrize("name", SIGNED + UNSIGNED)
def test_a_file_is_replaced_only_when_told_and_is_then_known_wherever_it_goes(command, name):
    Path(name).write_text("a laboratory's own")
    assert is_refused(command, "export", "r.npz", name)
    assert command("export", "r.npz", name, "--track", "0", "--overwrite")[0] == 0
    Path("moved").mkdir()
    copy = Path("moved", f"b{Path(name).suffix}")
    copy.write_bytes(Path(name).read_bytes())
    assert is_replaceable(copy)
    if name in SIGNED:
        assert read_signature(copy).intact
        copy.write_bytes(copy.read_bytes() + b"\n")
        assert not is_replaceable(copy)


def test_a_file_that_another_tool_has_saved_again_is_no_longer_ours(command):
    for name in ("a.npz", "a.json", "a.png", "a.csv", "a.trc"):
        command("export", "r.npz", name, "--track", "0")
    np.savez("a.npz", **dict(np.load("a.npz")))
    Path("a.json").write_text(json.dumps(json.loads(Path("a.json").read_text())))
    cv2.imwrite("a.png", cv2.imread("a.png"))
    Path("a.csv").write_text(re.sub(r"(\.\d+?)0+,", r"\1,", Path("a.csv").read_text()))
    Path("a.trc").write_text(Path("a.trc").read_text().replace("\t0.000000\t", "\t0.000001\t"))
    for name in ("a.npz", "a.json", "a.png", "a.csv", "a.trc"):
        assert is_refused(command, "export", "r.npz", name)


def test_other_readers_take_the_signature_for_a_comment(command):
    from PIL import Image

    for name in ("a.png", "a.jpg", "a.mp4"):
        command("export", "r.npz", name)
    with Image.open("a.png") as image:
        image.verify()  # every chunk's own checksum
    with Image.open("a.png") as png, Image.open("a.jpg") as jpeg, av.open("a.mp4") as video:
        comments = png.text["Software"], jpeg.info["comment"].decode(), video.metadata["comment"]
    assert [comment.rstrip("0123456789") for comment in comments] == [BLANK.rstrip("0")] * 3


def test_a_calibration_is_ours_until_it_is_edited(command):
    write_calibration(Path("a.toml"), ring(2))
    assert is_replaceable("a.toml")
    Path("a.toml").write_text(Path("a.toml").read_text().replace("cam0", "left"))
    assert not is_replaceable("a.toml")


def test_a_read_only_file_is_kept_although_it_is_ours(command):
    command("export", "r.npz", "a.c3d")
    Path("a.c3d").chmod(stat.S_IREAD)
    assert is_refused(command, "export", "r.npz", "a.c3d", "--track", "0")
    with pytest.raises(kinevox.KinevoxError, match=r"is read-only.*overwrite=True"):
        kinevox.save(kinevox.load("r.npz"), "a.c3d")
    kinevox.save(kinevox.load("r.npz"), "a.c3d", overwrite=True)
    assert os.access("a.c3d", os.W_OK)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "IMG_1.MOV", "-o", ".mp4"],
        ["run", "take", "-o", "new.npz", "-o", "IMG_1.mp4"],
        ["export", "r.npz", "IMG_1.mp4"],
        ["view", "r.npz", "-o", "mine.rrd"],
        ["check", "take", "-o", "mine.png"],
        ["calibrate", "take", "--image-size", "1280x960", "-o", "mine.toml"],
        ["live", "IMG_1.MOV", "--websocket", "off", "-o", "IMG_1.mp4"],
    ],
)
def test_every_command_refuses_before_any_work(command, take, monkeypatch, arguments):
    monkeypatch.setattr("kinevox.pipeline.Pipeline.__init__", lambda *_, **__: pytest.fail("work"))
    write_video("IMG_1.MOV")
    write_video("IMG_1.mp4", preset="superfast", crf="26")  # as a preview is encoded
    for name in ("mine.rrd", "mine.png", "mine.toml"):
        Path(name).write_text("# mine")
    assert is_refused(command, *arguments)


def test_an_input_is_not_replaced_even_when_told(command):
    write_video("clip.mp4")
    before = files()
    status, said = command("run", "clip.mp4", "-o", "clip.mp4", "--overwrite")
    assert (status, "is part of the recording" in said, files()) == (1, True, before)


def test_python_callers_are_refused_and_a_finished_take_may_be_read_only(command, take):
    np.savez("mine.npz", frame=np.arange(3))
    with pytest.raises(kinevox.KinevoxError, match="overwrite=True"):
        kinevox.run(take, output="mine.npz")
    assert len(kinevox.run(take, output="mine.npz", overwrite=True)) == 4
    Path("mine.npz").chmod(stat.S_IREAD)
    assert command("run", take, "-o", "mine.npz")[0] == 0
    assert is_refused(command, "run", take, "-o", "mine.npz", "--redo")


@pytest.mark.parametrize("kind", ["trc", "mot", "bvh"])
def test_a_rerun_removes_its_own_stale_tracks_and_no_others(command, kind):
    def tracks():
        return sorted(path.stem for path in Path().glob(f"a*.{kind}"))

    command("export", "r.npz", f"a.{kind}")
    command("export", "r.npz", f"a_track5.{kind}", "--track", "1")
    Path(f"a_track6.{kind}").write_text("mine")
    Path(f"a_track7.{kind}").write_bytes(Path(f"a_track1.{kind}").read_bytes() + b"edited")
    assert command("export", "r.npz", f"a.{kind}", "--track", "0", "--track", "2")[0] == 0
    assert tracks() == ["a", "a_track2", "a_track5", "a_track6", "a_track7"]
    Path(f"a_track1.{kind}").write_text("mine")
    assert is_refused(command, "export", "r.npz", f"a.{kind}")


@pytest.mark.parametrize("name", ["a.bvh", "a.json", "a.mp4"])
def test_an_unsigned_export_of_an_earlier_version_is_ours(command, monkeypatch, name):
    monkeypatch.setattr("kinevox.formats.exports.bvh.BLANK_DIGITS", "")
    monkeypatch.setattr("kinevox.display.preview.BLANK", "")
    command("export", "r.npz", name)
    # Its JSON was of format 1, and its BVH began with the hips.
    data = Path(name).read_bytes().replace(b"ROOT Root", b"ROOT Hips")
    Path(name).write_bytes(re.sub(rb'2,"signature":"[^"]*",', b"1,", data))
    assert (read_signature(Path(name)), is_replaceable(name)) == (None, True)


def test_a_compressed_archive_with_a_broken_stream_is_refused_with_a_message(command):
    np.savez_compressed("a.npz", frame=np.arange(999))
    data = Path("a.npz").read_bytes()
    Path("a.npz").write_bytes(data[:59] + b"\xff" * 20 + data[79:])  # just after the first header
    assert not is_replaceable("a.npz")


def test_an_unsigned_trc_is_ours_until_its_numbers_are_written_anew(command):
    command("export", "r.npz", "a.trc")
    text = re.sub(r"kinevox-signature-\d+", "a.trc", Path("a.trc").read_text())
    Path("a.trc").write_bytes(text.replace("\t\t\t\n", "\t\t\n").encode())
    assert is_replaceable("a.trc")
    Path("a.trc").write_bytes(Path("a.trc").read_bytes().replace(b"\t0.000000\t", b"\t0.0\t"))
    assert not is_replaceable("a.trc")


@pytest.mark.parametrize("name", ["result.npz", "saved.sightings", "calibration.toml"])
def test_what_the_first_version_stored_is_ours(command, data, name):
    assert is_replaceable(shutil.copyfile(data / "released" / name, name))
