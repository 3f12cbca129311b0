import re
import shutil
from functools import partial
from pathlib import Path

import pytest
from results import kinevox_says
from sealed import HOOKS
from session import RIG, walker, write_takes
from studio import error_mm, film, write_recording

import kinevox
from kinevox import Report, run_many
from kinevox.cli import many


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(kinevox_says, capsys, "run")


def states(said):
    return dict(re.findall(r"(?m)^day[/\\](\S+) +(\w+)", said[said.index("Take ") :]))


def test_no_kind_of_bad_take_stops_the_rest(command, monkeypatch):
    names = ["[bold]a", "crash", "damaged", "killed-once", "surprise", "z"]
    takes = write_takes(Path("day"), names)
    Path("day/damaged/cam0.json").write_text('[{"image_id": 0, "keypoints": [1, ')
    monkeypatch.syspath_prepend(HOOKS)
    monkeypatch.setenv("TRAP_LOG", str(Path("traps.log").resolve()))

    status, said = command(*takes, "day/absent", "-o", "out/{name}/r.npz", "-o", "out/{name}/r.csv")

    assert status == 1
    failed = dict.fromkeys(["crash", "damaged", "surprise", "absent"], "failed")
    done = dict.fromkeys(["[bold]a", "killed-once", "z"], "done")
    assert states(said.replace(" resumed ", " done ")) == done | failed
    for words in ("crashed 3 times", "cam0.json", "[red]nobody foresaw", "absent does not exist"):
        assert words in said
    assert "Traceback" not in said
    assert Path("traps.log").read_text().split() == ["crash"] * 3 + ["killed-once"]
    for number in (0, 3, 5):
        result = kinevox.load(f"out/{names[number]}/r.npz")
        assert error_mm(result.joints[:, :17], walker(number)[:, :17]) < 20
        assert Path(f"out/{names[number]}/r.csv").exists()


def test_only_changed_takes_are_redone_and_a_namesake_replaces_nothing(command):
    takes = write_takes(Path("day"), "abc")
    shutil.move("day/calibration.json", "rig.json")
    first = run_many(takes, "out", calibration="rig.json", jobs=2)
    assert [(r.recording, r.state, r.outcome.people) for r in first] == [
        (take, "done", 1) for take in takes
    ]
    before = {name: Path(f"out/{name}.npz").stat().st_mtime_ns for name in "ac"}
    write_recording(takes[1], RIG, film(RIG, [walker(9)]))
    shutil.copytree("day/a", "day/later/c")

    status, said = command(*takes[:2], "day/later/c", "-o", "out", "--calibration", "rig.json")

    assert list(states(said).values()) == ["skipped", "done", "failed"]
    assert (status, "is the result of other footage" in said) == (1, True)
    assert before == {name: Path(f"out/{name}.npz").stat().st_mtime_ns for name in "ac"}
    assert error_mm(kinevox.load("out/b.npz").joints[:, :17], walker(9)[:, :17]) < 20


def test_an_interruption_still_gives_the_table(command, monkeypatch):
    def interrupted(takes, *_):
        yield Report(takes[0].opener.path, error="Bad.")
        raise KeyboardInterrupt

    monkeypatch.setattr(many, "run_takes", interrupted)
    status, said = command("day/a", "day/b")
    assert (status, states(said)) == (130, {"a": "failed", "b": "unfinished"})


def test_a_name_cannot_steer_the_terminal_or_forge_a_row():
    path = Path("a\x1b[2J\nb  done\udcff")
    lines = many.table([path], {path: Report(path, error="One.\nTwo.")}).splitlines()
    assert lines[2].split() == [r"a\x1b[2J\nb", r"done\udcff", "failed", "One.", "Two."]
    assert lines[3:] == ["1 take: 1 failed."]
