import av
import pytest
from studio import ring, write_recording

from kinevox import KinevoxError
from kinevox.formats.calibrations import read_calibration
from kinevox.live.connecting import Mode, connect
from kinevox.live.sources import assign


@pytest.fixture
def labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calibration = read_calibration(write_recording(tmp_path / "rig", ring(3), []))

    def labels(typed, cameras=None):
        return {name: source.label for name, source in assign(typed, calibration, cameras).items()}

    return labels


@pytest.mark.parametrize(
    ("typed", "cameras", "webcams"),
    [
        (["4", "2", "0"], None, {"cam0": 4, "cam1": 2, "cam2": 0}),
        (["4", "2"], ["cam2", "CAM_0"], {"cam0": 2, "cam2": 4}),
        (["Cam 2 = 4", "cam1=2"], None, {"cam1": 2, "cam2": 4}),
        (["4", "cam0=2", "0"], None, {"cam0": 2, "cam1": 4, "cam2": 0}),
    ],
)
def test_sources_pair_in_order_or_by_name(labels, typed, cameras, webcams):
    assert [*labels(typed, cameras).items()] == [(n, f"webcam {i}") for n, i in webcams.items()]


def test_files_pair_by_their_names_whatever_their_order(labels, tmp_path):
    files = {"cam2": tmp_path / "a=cam02.mp4", "cam0": tmp_path / "cam00.mp4"}
    for file in files.values():
        file.touch()
    assert labels([file.name for file in files.values()]) == {n: str(f) for n, f in files.items()}


@pytest.mark.parametrize(
    ("typed", "cameras", "message"),
    [
        (["0", "1"], None, "2 source.* cam0, cam1, cam2 of .*cam0=SOURCE"),
        (["cam1=0"], ["cam0"], "do not pair"),
        (["0", "1"], ["cam0", "cam0"], "cam0 has two sources"),
        (["cam7=0"], None, "no camera named 'cam7'"),
        (["0", "00", "1"], None, "webcam 0 is given twice"),
        (["a.mp4"], None, "a.mp4 does not exist"),
        (["rig"], None, "rig is a folder"),
        (["0", "1", "rig/cam0.json"], None, "only files, or none"),
        (["admin:hunter2@127.0.0.1/video"], None, "^Source 1 does not exist"),
    ],
)
def test_a_mistake_is_named(labels, typed, cameras, message):
    with pytest.raises(KinevoxError, match=message):
        labels(typed, cameras)


@pytest.mark.parametrize(
    ("address", "label"),
    [
        ("RTSP://admin:hunter2@127.0.0.1:554/h264", "rtsp://127.0.0.1:554"),
        ("rtsp://admin:hun@ter=2@[::1]/", "rtsp://[::1]"),
        ("rtsp://127.0.0.1/user=admin&password=hunter2", "rtsp://127.0.0.1"),
        ("http://127.0.0.1?pwd=hunter2", "http://127.0.0.1"),
        ("http://127.0.0.1/?pwd=hun@ter2", "http://..."),
        ("rtsp://admin:12/hunter@127.0.0.1/", "rtsp://..."),
        ("rtsp://admin:hunter2", "rtsp://..."),
    ],
)
def test_no_part_of_a_password_is_in_a_label(address, label):
    [source] = assign([address], None, None).values()
    assert (source.label, source.address[4:]) == (label, address[4:])
    assert "hun" not in repr(source)


@pytest.mark.parametrize(
    ("system", "device", "driver"),
    [
        ("linux", "/dev/video1", "v4l2"),
        ("darwin", "1:none", "avfoundation"),
        ("win32", "video=b", "dshow"),
    ],
)
def test_a_webcam_keeps_the_calibrated_size_if_it_lacks_the_rate(
    monkeypatch, system, device, driver
):
    def stand_in(address, mode, format, container_options, **_):
        if "framerate" in container_options:
            raise av.FFmpegError(5, "no such mode")
        return address, format, container_options

    kinds = {"a": "video", "microphone": "audio", "b": "video"}
    devices = [av.DeviceInfo(name, "", False, [kind]) for name, kind in kinds.items()]
    monkeypatch.setattr(av, "open", stand_in)
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: devices)
    monkeypatch.setattr("sys.platform", system)
    opened = connect(assign(["1"], None, None)["cam01"], Mode((640, 480), 30))
    assert opened == (device, driver, {"video_size": "640x480"})
