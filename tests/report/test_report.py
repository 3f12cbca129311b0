import base64
import gzip
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from movements import stepping
from pages import browsing, unpacked
from playwright.sync_api import expect
from results import away, dancer, result_of, result_with, without
from studio import FPS, walk

import kinevox
from kinevox.core.anatomy import joint_angles
from kinevox.core.skeleton import FEET, LEGS


def report_of(result, path):
    """Its text, and its data."""
    kinevox.save(result, path)
    text = path.read_text("utf-8")
    address = json.loads(re.search(r'"importmap">(.*?)<', text)[1])["imports"]["data"]
    return text, unpacked(gzip.decompress(base64.b64decode(address.partition(",")[2])))


@pytest.fixture(scope="module")
def page():
    with browsing() as page:
        yield page


def test_it_holds_the_joints_and_angles_upright_even_on_a_maps_grid(tmp_path):
    people = np.array([without(walk(8), FEET), away(walk(8, start=(1, 0)), slice(3))])
    far = result_of(people)
    shift = np.linalg.solve(far.metadata.rig.to_upright[:3, :3], [4e5, 5e6, 0])
    _, data = report_of(replace(far, joints=far.joints + shift), tmp_path / "a.html")
    truth = np.concatenate([people[0], people[1, 3:]])
    millimetres = data["jointsMm"].reshape(23, 3, -1).transpose(2, 0, 1)
    joints = np.where(millimetres == -(2**15), np.nan, millimetres / 1000)
    joints += data["centres"].reshape(-1, 1, 3)
    np.testing.assert_allclose(joints, truth, atol=0.001)
    assert data["places"].tolist() == [*range(8), *range(3, 8)]
    knee = data["decidegrees"].reshape(-1, 13)[data["angleNames"].index("left_knee_flexion")]
    np.testing.assert_allclose(knee / 10, joint_angles(truth)["left_knee_flexion"], atol=0.06)


def test_a_minute_of_five_people_at_60_fps_is_under_5_mb(tmp_path):
    bodies, rng = [dancer(3600, seed) for seed in range(5)], np.random.default_rng(0)
    for body in bodies:  # noise does not compress
        body.motion.angles[:] += rng.normal(0, 0.005, body.motion.angles.shape)
    kinevox.save(result_with(bodies, fps=60.0), tmp_path / "a.html")
    assert (tmp_path / "a.html").stat().st_size < 5e6


def test_it_holds_no_paths(tmp_path):
    paths = [
        "/home/secret name/take 2/cam0.mp4",
        r"C:\Users\secret name\calibration.toml",
        "../secret/cam0",
        "~/secret/my secret.mp4",
    ]
    notes = (*(f"It reads {path}, in part." for path in paths), "The belt runs at 1.2 m/s.")
    about = {"sources": {"cam0": paths[0]}, "weights": paths[2], "detector": paths[2]}
    result = result_of([walk(3)], notes=notes, settings={"calibration": paths[1]}, **about)
    text, data = report_of(result, tmp_path / "a.html")
    assert data["notes"] == [*["It reads [a file], in part."] * 4, "The belt runs at 1.2 m/s."]
    assert "secret" not in re.sub(r"base64,[^\"]*", "", text) + str(data)
    assert tmp_path.name not in text and "cam0" not in str(data)


def test_it_replaces_itself_and_no_page_of_the_users(tmp_path):
    path, result = tmp_path / "a.html", result_of([walk(3)])
    kinevox.save(result, path)
    kinevox.save(result, path)
    path.write_text("<p>Mine</p>")
    with pytest.raises(kinevox.KinevoxError, match="kinevox did not write it"):
        kinevox.save(result, path)


def test_it_plays_offline_with_its_gait_and_doubts_and_prints(page, tmp_path):
    person = stepping(8, stride_s=1.1, stride_m=1.3)
    markup = "</script><img src=x> $title"
    result = result_of([person, walk(len(person), start=(2, 0), speed=0)], notes=(markup,))
    result.views[np.ix_((result.track == 1) & (result.frame // FPS == 2), LEGS)] = 0
    kinevox.save(result, tmp_path / "a & b.html")
    asked = []
    page.on("request", lambda request: asked.append(request.url.partition(":")[0]))
    page.goto((tmp_path / "a & b.html").as_uri())
    expect(page.locator("h1")).to_have_text("a & b")
    expect(page.locator("#methods p").last).to_have_text(
        markup.replace("</script><img", "[a file]")
    )
    expect(page.get_by_role("row", name="Stride length (m) 1.30")).to_contain_text("0.0%")
    strides = kinevox.analyse_gait(result).strides
    expect(page.locator("#gait .scrolls tbody tr")).to_have_count(len(strides))
    canvas = page.get_by_role("img", name="The people in 3D")
    poses = set()
    for frame in (10, 25):
        page.get_by_role("slider").fill(str(frame))
        knee = joint_angles(person[frame])["left_knee_flexion"]
        expect(page.locator("figcaption .left").first).to_have_text(f"{knee:.0f}°")
        poses.add(canvas.evaluate("canvas => canvas.toDataURL()"))
    assert len(poses) == 2
    assert page.pdf(format="A4").count(b"/Type /Page\n") in (2, 3)
    page.get_by_role("button", name="0:02.00 to 0:02.97").click()
    expect(page.locator(".who").first).to_have_text("Track 1")
    expect(page.locator(".time strong")).to_have_text("0:02.00")
    assert [scheme for scheme in asked if scheme != "data"] == ["file"]


def test_a_photo_and_a_result_with_nobody_have_reports(page, tmp_path):
    photo = result_of([walk(1)], fps_assumed=True)
    kinevox.save(photo, tmp_path / "photo.html")
    kinevox.save(kinevox.drop_tracks(photo, [0]), tmp_path / "nobody.html")
    page.goto((tmp_path / "photo.html").as_uri())
    expect(page.locator(".time strong")).to_have_text("frame 0")
    expect(page.get_by_role("heading", name="Gait")).to_be_hidden()
    page.goto((tmp_path / "nobody.html").as_uri())
    expect(page.get_by_text("Nobody is in this result.")).to_be_visible()
