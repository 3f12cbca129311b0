import numpy as np
import pytest
from pages import Refused, until
from session import RIG
from studio import film, walk, write_recording
from uncalibrated import write_video

from kinevox.app.uploads import LIMIT_GB


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "video.mp4"
    write_video(path, [np.zeros((*RIG.cameras[0].size[::-1], 3), np.uint8)] * 3)
    return path.read_bytes()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_videos_and_their_calibration_become_a_take_and_replace_nothing(
    app, folder, video, tmp_path
):
    recording = write_recording(tmp_path / "made", RIG, film(RIG, [walk(1)]))
    files = {f"hop_{name}.mp4": video for name in RIG.names}
    files["calibration.json"] = (recording / "calibration.json").read_bytes()
    (folder / "hop").write_text("mine")
    assert [app.upload(files) for _ in range(2)] == ["hop-2", "hop-3"]
    copies = {f"hop-{n}/{name}": content for n in (2, 3) for name, content in files.items()}
    assert contents(folder) == {"hop": b"mine", **copies}
    poster = app.get("poster", "hop-2")
    assert poster["calibrated"] and poster["cameras"] == [*RIG.names]


def test_a_broken_upload_gets_a_clear_message_and_leaves_nothing(app, folder, video):
    for files, message in [
        ({"a.mp4": b"no video"}, "400 a.mp4 is not a readable video"),
        ({"a.mp4": video, "b.mp4": video[: len(video) // 3]}, "400 b.mp4 is truncated"),
        (
            {"a.mp4": video, "calibration.toml": b"[cam"},
            "400 calibration.toml is not a known calibration",
        ),
        ({"a.mp4": video, "notes.exe": b"x"}, "neither a video nor a calibration"),
        ({"calibration.toml": b"x"}, "There is no video"),
        ({"a.mp4": b""}, "a.mp4 is empty"),
        ({"a-preview.mp4": video}, "named like a preview"),
        ({"a.mp4": video, "A.MP4": video}, "the same name"),
        *(
            ({name: video}, "cannot be a file's name")
            for name in ("../a.mp4", "a/b.mp4", "..\\a.mp4", ".a.mp4", "nul.mp4", "a\n.mp4")
        ),
    ]:
        with pytest.raises(Refused, match=message) as refusal:
            app.upload(files)
        assert "kinevox/uploads" not in str(refusal.value)
    with pytest.raises(Refused, match="length is not that of its files"):
        app.ask("POST", "upload", "", [{"name": "a.mp4", "size": 5}], body=bytes(6))
    assert contents(folder.parent) == {} and app.get("takes")["items"] == []


def announce(app, connection, size):
    connection.putrequest("POST", app.target("upload", "", [{"name": "a.mp4", "size": size}]))
    connection.putheader("Content-Length", size)
    connection.endheaders()


def test_an_upload_past_the_limit_is_refused_before_any_of_it_is_sent(app):
    with app.connect() as connection:
        announce(app, connection, LIMIT_GB * 10**9 + 1)
        response = connection.getresponse()
        assert response.status == 413 and f"limit is {LIMIT_GB} GB" in response.read().decode()


def test_an_upload_streams_to_disk_and_goes_if_it_breaks_off(app, folder):
    with app.connect() as connection:
        announce(app, connection, 10**7)
        connection.send(bytes(10**6))
        until(lambda: sum(map(len, contents(folder).values())) == 10**6)
        assert app.get("takes")["items"] == []
    until(lambda: not list(folder.rglob("*.mp4")))
