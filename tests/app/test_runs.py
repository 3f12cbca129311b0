import numpy as np
import pytest
from pages import Refused, serving, until
from results import kinevox_says, result_of
from session import RIG, write_takes
from studio import error_mm, film, walk, write_recording

import kinevox
from kinevox.storage.checkpoint import unfinished
from kinevox.storage.locks import work_folder


def test_the_library_lists_takes_and_results_and_nothing_else(app, folder):
    write_takes(folder / "monday", ["walk", "hop"])
    for name in ("a.mp4", "b.mkv", "rig/left.mp4", "rig/right.mp4", "rig/photo.jpg", ".x/c.mp4"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    kinevox.save(result_of([walk(3)]), folder / "monday" / "old.npz")
    np.savez(folder / "other.npz", x=[1])
    listed = [(item["path"], item["kind"], item["cameras"]) for item in app.get("takes")["items"]]
    assert listed == [
        ("a.mp4", "videos", 1),
        ("b.mkv", "videos", 1),
        ("monday/hop", "keypoints", 3),
        ("monday/old.npz", "result", 0),
        ("monday/walk", "keypoints", 3),
        ("rig", "videos", 2),
    ]


def test_a_folder_of_cameras_is_itself_the_take(folder):
    with serving(write_recording(folder, RIG, film(RIG, [walk(2)]))) as app:
        assert [(item["path"], item["cameras"]) for item in app.get("takes")["items"]] == [(".", 3)]


def test_a_run_is_stopped_resumed_and_outlasts_the_app(folder):
    person = walk(900, start=(0, -1), speed=0.06)
    write_recording(folder / "walk", RIG, film(RIG, [person]))
    (folder / "walk.npz").write_text("mine")
    work = work_folder(folder / "walk-2.npz")
    with serving(folder) as app:
        app.post("run", "walk", {"fps": 30})
        until(lambda: unfinished(work))
        app.post("stop", "walk")
        assert app.get("status", "walk")["state"] == "stopped"
    with serving(folder) as app:
        assert app.get("status", "walk")["state"] == "stopped"
        app.post("run", "walk", {"fps": 30})
    assert not (folder / "walk-2.npz").exists()
    with serving(folder) as app:
        run = app.ending("walk")
        assert [item["path"] for item in app.get("takes")["items"]] == ["walk"]
    assert run["state"] == "done" and run["result"] == "walk-2.npz"
    assert "Resuming the unfinished work on walk-2.npz." in run["said"]
    assert run["ending"].startswith("1 person in 900 frames, 1.0 a frame. The rest of it took")
    assert error_mm(kinevox.load(folder / "walk-2.npz").joints[:, :17], person[:, :17]) < 20
    assert (folder / "walk.npz").read_text() == "mine"


def test_refusals_are_in_the_words_of_the_command(app, folder, capsys, monkeypatch):
    (folder / "broken.mp4").write_text("no video")
    monkeypatch.chdir(folder)
    with pytest.raises(Refused) as refusal:
        app.post("run", "broken.mp4", {"height": 175})
    _, said = kinevox_says(capsys, "run", "broken.mp4", "--height", 175)
    assert said.strip() == str(refusal.value).replace("400", "Error:")
    app.post("run", "broken.mp4")
    run = app.ending("broken.mp4")
    assert run["state"] == "failed"
    assert kinevox_says(capsys, "run", "broken.mp4")[1].strip() == f"Error: {run['ending']}"
