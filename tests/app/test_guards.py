"""Whom the app answers, and where it reads and writes."""

import os
import shutil

import numpy as np
import pytest
from pages import Refused, serving
from results import kinevox_says, result_of
from session import RIG, write_takes
from studio import film, walk, write_recording
from uncalibrated import write_video

import kinevox
from kinevox import KinevoxError

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")


def test_it_listens_on_loopback_with_a_new_token_each_time(folder):
    prefixes = set()
    for _ in range(2):
        with serving(folder) as app:
            assert app.host.startswith("127.0.0.1:")
            prefixes.add(app.prefix)
    assert len(prefixes) == 2 and min(map(len, prefixes)) > 32
    assert not list(folder.iterdir())


def test_nothing_is_answered_without_the_token(app):
    token = app.prefix.strip("/")
    for prefix in ("/", "//", f"/{token[:-1]}/", f"/{token}x/", f"/x/{token}/", "/%C3%A9/"):
        for action in ("", "takes", "scripts/three"):
            status, _, content = app.raw("GET", prefix + action)
            assert status == 403 and token.encode() not in content


def test_other_hosts_and_origins_are_refused_even_with_the_token(app, folder):
    """Only the headers name them: every request goes to the app."""
    kinevox.save(result_of([walk(5)]), folder / "a.npz")
    drop, port = app.target("edit", "a.npz", {"kind": "drop", "tracks": [0]}), app.host[10:]
    for host in (f"other.test:{port}", f"localhost:{port}", "127.0.0.1", f"{app.host}.test"):
        assert app.raw("POST", drop, Host=host)[0] == 403
    for origin in ("http://other.test", "null", f"http://{app.host}0", f"https://{app.host}"):
        assert app.raw("POST", drop, Origin=origin)[0] == 403
    assert app.raw("GET", drop)[0] == 405
    assert app.get("motion", "a.npz")["done"] == []
    assert app.raw("POST", drop, Origin=f"http://{app.host}")[0] == 200


def test_the_page_runs_only_its_own_scripts_and_cannot_be_framed(app):
    _, headers, _ = app.raw("GET", app.prefix)
    policy = dict(part.split(" ", 1) for part in headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["connect-src"] == "'self'"
    assert {source[:8] for source in policy["script-src"].split()} == {"'self'", "'sha256-"}
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert app.raw("GET", app.prefix + "scripts/../routes.py")[0] == 404


def test_no_path_leads_out_of_the_folder(app, folder):
    outside = folder.parent / "secret.npz"
    kinevox.save(result_of([walk(5)]), outside)
    for path in ("../secret.npz", str(outside), "a/../../secret.npz", "..", ".app.kinevox", "a\0"):
        for verb, action in (("GET", "motion"), ("GET", "poster"), ("POST", "run")):
            with pytest.raises(Refused, match=r"^403"):
                app.ask(verb, action, path)
    kinevox.save(result_of([walk(5)]), folder / "a.npz")
    with pytest.raises(Refused, match="no such export"):
        app.export("a.npz", "/../../../../b.csv")
    assert sorted(path.name for path in folder.parent.iterdir()) == ["secret.npz", "takes"]


@needs_links
def test_no_link_leads_out_of_the_folder(app, folder):
    outside = write_recording(folder.parent / "outside", RIG, film(RIG, [walk(5)]))
    kinevox.save(result_of([walk(5)]), outside / "secret.npz")
    (folder / "whole").symlink_to(outside)
    (folder / "secret.npz").symlink_to(outside / "secret.npz")
    for name in ("cam1.json", "calibration.json"):
        take = shutil.copytree(outside, folder / name.partition(".")[0])
        (take / name).unlink()
        (take / name).symlink_to(outside / name)
    for verb, action, path in [
        *(("GET", "motion", path) for path in ("secret.npz", "whole/secret.npz")),
        *(("POST", "run", path) for path in ("whole", "cam1", "calibration")),
        ("GET", "poster", "cam1"),
    ]:
        with pytest.raises(Refused, match=r"^403 .* leads outside the app's folder"):
            app.ask(verb, action, path)
    links = {item["path"] for item in app.get("takes")["items"] if item["kind"] == "link"}
    assert {"whole", "secret.npz", "cam1/cam1.json"} <= links


@needs_links
def test_work_is_not_kept_behind_a_link(folder):
    (outside := folder.parent / "outside").mkdir()
    (outside / "thesis.txt").write_text("mine")
    write_takes(folder, ["walk"])
    (folder / ".walk.npz.kinevox").symlink_to(outside)
    with serving(folder) as app, pytest.raises(Refused, match=r"^403"):
        app.post("run", "walk")
    (folder / ".app.kinevox").symlink_to(outside)
    with pytest.raises(KinevoxError, match="leads outside"), serving(folder):
        pass
    assert [path.name for path in outside.iterdir()] == ["thesis.txt"]


def test_a_calibration_above_the_folder_is_not_read(folder):
    [take] = write_takes(folder, ["walk"])
    with serving(folder) as app:
        assert app.get("poster", "walk")["calibrated"]
    with serving(take) as app:
        assert not app.get("poster", ".")["calibrated"]
        app.post("run", ".")
        assert "outside the app's folder is not read" in app.get("status", ".")["warnings"][0]


def test_a_result_does_not_show_or_export_footage_from_outside(app, folder):
    video = folder.parent / "private.mp4"
    write_video(video, [np.full((96, 128, 3), 255, np.uint8)] * 3)
    shutil.copy(video, folder / "own.mp4")
    for source, shown in ((video, False), (folder / "own.mp4", True)):
        result = result_of([walk(3)])
        rig = kinevox.Rig(result.metadata.rig.cameras[:1])
        kinevox.save(result_of([walk(3)], rig=rig, sources={"cam0": str(source)}), folder / "a.npz")
        assert app.get("frame", "a.npz", 0)["found"] == shown
        (folder.parent / "a.png").write_bytes(app.export("a.npz", ".png")["a.png"])
        preview = next(kinevox.open_recording(folder.parent / "a.png").frames()).images[0]
        assert (np.median(preview[:, :100]) > 250) == shown


def test_a_second_app_on_the_folder_and_a_missing_folder_are_refused(
    app, folder, capsys, monkeypatch
):
    monkeypatch.setattr("kinevox.storage.locks._TIMEOUT_S", 0)
    for path, reason in ((folder, "Another app is open"), (folder / "none", "is not a folder")):
        status, said = kinevox_says(capsys, "app", path, "--no-browser")
        assert status == 1 and reason in said
