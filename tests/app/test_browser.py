"""The app as a user meets it, in headless Chromium."""

import base64
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from pages import PATIENCE_S, browsing, serving
from playwright.sync_api import expect
from results import away, result_of
from session import RIG
from studio import film, walk, write_recording

import kinevox
from kinevox.core.anatomy import joint_angles
from kinevox.formats.exports.people import upright_joints

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt())], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def page():
    with browsing() as page:
        yield page


def drop(page, name, content):
    page.get_by_role("heading", name="Drop videos here").wait_for()
    page.evaluate(DROP, [name, base64.b64encode(content).decode()])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, title, path):
    press(page, "Download")
    with page.expect_download() as arrival:
        page.get_by_role("dialog").get_by_role("button", name=title).click()
    arrival.value.save_as(path)
    page.keyboard.press("Escape")
    return arrival.value.suggested_filename


def expect_lanes(page, *tracks):
    expect(page.locator(".lane")).to_have_text([f"Track {track}" for track in tracks])


def expect_edits(page, count):
    expect(page.locator("#edits li")).to_have_count(count)


def test_a_dropped_video_becomes_a_downloaded_mot(page, folder, data, tmp_path):
    command = [sys.executable, "-m", "kinevox", "app", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app:
        try:
            address = app.stdout.readline().strip()
            page.goto(address)
            expect(page.get_by_text("There are no takes here yet")).to_be_visible()
            drop(page, "walk.mp4", b"no video")
            expect(page.get_by_role("alert")).to_contain_text("walk.mp4 is not a readable video")
            drop(page, "walk.mp4", (data / "markers" / "walk" / "video.mp4").read_bytes())
            page.get_by_label("Height").fill("1.7")
            press(page, "Run")
            expect(page.get_by_role("button", name="Stop")).to_be_visible()
            page.goto("about:blank")
            page.goto(address)
            page.get_by_text("Ready", exact=True).click()
            expect(page.locator("#cameras")).to_have_attribute("data-frame", "0")
            assert download(page, "OpenSim motion", tmp_path / "walk.mot") == "walk.mot"
            expect(page.locator("#export a")).to_have_text(["walk.mot", "walk.osim"])
        finally:
            app.terminate()
            app.wait(PATIENCE_S)
    table = np.genfromtxt(tmp_path / "walk.mot", names=True, skip_header=7)
    assert len(table) == 75
    for side in "lr":  # as in any stride
        assert table[f"knee_angle_{side}"].min() < 20 < 45 < table[f"knee_angle_{side}"].max() < 80
    assert kinevox.load(folder / "walk.npz").metadata.settings["height"] == 1.7


def test_each_edit_of_solo_reaches_the_download_and_outlasts_a_restart(
    page, folder, data, tmp_path
):
    take = shutil.copytree(data / "solo", folder / "solo", copy_function=shutil.copyfile)
    found = kinevox.only_tracks(kinevox.run(take), [0, 1])
    # Its people are both there throughout, so one track is broken to have something to join.
    broken = np.where((found.track == 0) & (found.frame >= 60), 2, found.track)
    order = np.lexsort((broken, found.frame))
    columns = {name: getattr(found, name)[order] for name in found.columns}
    kinevox.save(replace(found, **columns | {"track": broken[order]}), folder / "solo.npz")
    files = {path: path.read_bytes() for path in folder.rglob("*.*") if path.is_file()}
    with serving(folder) as app:
        page.goto(app.address)
        page.get_by_role("link", name="solo.npz").click()
        expect(page.locator("#cameras")).to_have_attribute("data-frame", "0")
        expect(page.locator("#who")).to_have_text("Track 1")
        camera, canvas = found.metadata.rig.cameras[2], page.get_by_role("img", name="Camera cam03")
        box = canvas.bounding_box()
        x, y = camera.project(found.joints[0, 11]) / camera.size * [box["width"], box["height"]]
        canvas.click(position={"x": x, "y": y})
        expect(page.locator("#who")).to_have_text("Track 0")
        press(page, "Join…")
        page.get_by_role("dialog").get_by_role("button", name="Track 1").click()
        expect(page.get_by_role("status")).to_contain_text("cannot be one person")
        press(page, "Join…")
        page.get_by_role("dialog").get_by_role("button", name="Track 2").click()
        expect_lanes(page, 0, 1)
        press(page, "Drop")
        expect_lanes(page, 1)
        press(page, "Undo")
        expect_lanes(page, 0, 1)
        press(page, "Track 0")
        press(page, "Keep only")
        expect_lanes(page, 0)
        for count, tool, (first, last) in (
            (3, "Swap left and right", (30, 49)),
            (4, "Trim", (10, 79)),
        ):
            for frame, bound in ((first, "Start here"), (last, "End here")):
                page.get_by_role("slider").fill(str(frame))
                press(page, bound)
            press(page, tool)
            expect_edits(page, count)
    with serving(folder) as app:
        page.goto(f"{app.address}?result=solo.npz")
        expect_edits(page, 4)
        download(page, "Result", tmp_path / "edited.npz")
    edited = kinevox.load(tmp_path / "edited.npz")
    assert edited.frame.tolist() == [*range(10, 80)] and not edited.track.any()
    after = joint_angles(upright_joints(edited))
    before = joint_angles(upright_joints(kinevox.trim(kinevox.only_tracks(found, [0]), 10, 80)))
    swapped = (edited.frame >= 30) & (edited.frame < 50)
    wanted = np.where(swapped, before["right_knee_flexion"], before["left_knee_flexion"])
    np.testing.assert_allclose(after["left_knee_flexion"], wanted, atol=0.01)
    assert all(path.read_bytes() == content for path, content in files.items())


def test_keypoints_are_run_reviewed_and_edited_by_keyboard(page, folder, tmp_path):
    people = [walk(20, start=(-0.7, 0)), away(walk(20, start=(0.7, 0)), slice(14, None))]
    write_recording(folder / "pair", RIG, film(RIG, people))
    keys = page.keyboard.press
    with serving(folder) as app:
        page.goto(app.address)
        page.get_by_role("link", name="pair").press("Enter")
        expect(page.get_by_role("button", name="Run")).to_be_focused()
        keys("Enter")
        page.get_by_role("link", name="Review the result").wait_for()
        expect(page.locator("#said")).to_contain_text("2 people in 20 frames")
        keys("Enter")
        expect(page.locator("#cameras")).to_have_attribute("data-frame", "0")
        keys("Space")
        expect(page.locator("#cameras")).to_have_attribute("data-frame", "19")
        for key in ("Home", *["ArrowRight"] * 3, "i", "End", "ArrowLeft", "o", "t"):
            keys(key)
        expect(page.locator("#edits li")).to_have_text(["Trimmed to frame 3 to frame 18"])
        keys("n")
        keys("Delete")
        expect_lanes(page, 0)
        keys("Delete")
        expect(page.get_by_text("Nobody is in this result")).to_be_visible()
        keys("Control+z")
        expect_lanes(page, 0)
        knee = joint_angles(upright_joints(kinevox.load(folder / "pair.npz")))["left_knee_flexion"]
        expect(page.locator("figcaption .left").first).to_have_text(f"{knee[-2]:.0f}°")
        keys("d")
        page.get_by_role("button", name="OpenSim motion").press("Enter")
        expect(page.locator("#export")).to_contain_text("Error: pair.mot would state times")


def test_names_and_notes_stay_text(page, folder):
    markup = "<img src=x onerror=alert(1)>" if sys.platform != "win32" else "&lt;img&gt;"
    result = result_of([walk(3)], notes=(markup,))
    cameras = tuple(replace(c, name=markup + c.name) for c in result.metadata.rig.cameras)
    rig = replace(result.metadata.rig, cameras=cameras)
    kinevox.save(result_of([walk(3)], notes=(markup,), rig=rig), folder / f"{markup}.npz")
    with serving(folder) as app:
        page.goto(app.address)
        page.get_by_role("link", name=markup).click()
        expect(page.locator("h1")).to_have_text(f"{markup}.npz")
        expect(page.locator("#cameras button").first).to_have_text(f"{markup}cam0")
        expect(page.locator("#methods p").last).to_have_text(markup)
        assert page.locator("img").count() == 0
        page.goto(f"{app.address}?result={markup.replace('&', '%26')}")
        expect(page.get_by_role("alert")).to_contain_text(f"{markup} does not exist")
