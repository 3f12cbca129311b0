"""The docs against the product: their examples run, their commands parse and their links lead."""

import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from results import kinevox_says
from studio import error_mm, film, ring, walk, write_recording
from typer.main import get_command
from uncalibrated import write_video

import kinevox
from kinevox.cli.app import app
from kinevox.training.motions import MotionBank

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/README.md")])
PERSON = walk(12)
# Examples that would need cameras, a server, a GPU or a cluster are only parsed.
NEEDS_MORE = re.compile(r"Live|connect|cuda|\bray\b")
CHEAP_COMMANDS = {"run", "check", "export", "view"}
COSTLY_OPTIONS = {"--calibration", "--detector", "--device", "--ray", "--weights"}
INPUTS = {"my-take", "walk", "my-take.npz", "walk.npz"}
# A line that starts with the command, after any variables and `python -m`.
COMMAND = re.compile(r"^(?:\w+=\S+ )*(?:python -m )?kinevox (.*)", re.MULTILINE)


def tokens(page, kind):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [
        each for block in blocks for each in (block, *(block.children or ())) if each.type == kind
    ]


def fenced(page, language):
    return [token.content for token in tokens(page, "fence") if token.info == language]


def command_lines(page):
    """The arguments of each, less the optional ones that a synopsis has in brackets."""
    script = "".join(fenced(page, "sh")).replace("\\\n", " ")
    lines = (re.sub(r"\[.*?\](\.\.\.)?", "", line) for line in COMMAND.findall(script))
    words = (shlex.split(line, comments=True) for line in lines)
    return [list(takewhile(lambda word: word[0] not in "|&<>;", line)) for line in words]


def cheap_lines(page):
    return [
        line
        for line in command_lines(page)
        if line[0] in CHEAP_COMMANDS
        and line[1] in INPUTS
        and COSTLY_OPTIONS.isdisjoint(line)
        and (line[0] != "view" or "-o" in line)
    ]


def pages_with(find):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if find(page)], ids=lambda page: page.name
    )


def subcommand(words):
    """The command that the first words name, and the rest of them."""
    command = get_command(app)
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """The takes and results that the docs name. Blank videos give the keypoints a clock."""
    folder, rig = tmp_path_factory.mktemp("docs"), ring(3)
    take = write_recording(folder / "walk", rig, film(rig, [PERSON]))
    for camera in rig.cameras:
        blank = np.zeros((*camera.size[::-1], 3), np.uint8)
        write_video(take / f"{camera.name}.mp4", [blank] * len(PERSON))
    shutil.copytree(take, folder / "my-take")
    kinevox.save(kinevox.run(take), folder / "walk.npz")
    shutil.copy(folder / "walk.npz", folder / "my-take.npz")
    return folder


@pytest.fixture
def studio(filmed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(filmed, tmp_path / "studio"))


@pages_with(lambda page: fenced(page, "python"))
def test_the_python_examples_run_and_find_the_person(page, studio):
    names = {"kinevox": kinevox}
    for example in fenced(page, "python"):
        if "import kinevox" in example:
            assert set(re.findall(r"\bkinevox\.([A-Z]\w+)", example)) <= {*kinevox.__all__}
        code = compile(example, page.name, "exec")
        if not NEEDS_MORE.search(example):
            exec(code, names)
    if isinstance(result := names.get("result"), kinevox.Result):
        assert error_mm(result.joints[0, :17], PERSON[result.frame[0], :17]) < 20


def test_the_example_makes_a_motion_bank_of_the_person(studio):
    [example] = fenced(ROOT / "docs" / "training.md", "python")
    exec(example, {})
    for split in ("train", "val"):
        assert error_mm(MotionBank.load(Path("motions"), split).joints[:, :17], PERSON[:, :17]) < 20


@pages_with(command_lines)
def test_every_command_line_parses(page):
    for line in command_lines(page):
        command, rest = subcommand(line)
        assert not hasattr(command, "commands") or rest == ["--help"], line
        if "--help" not in rest:
            command.make_context(shlex.join(line), rest)


@pages_with(lambda page: "kinevox " in page.read_text("utf-8"))
def test_every_option_that_is_named_with_a_command_is_one_of_its_own(page):
    spans = [token.content for token in tokens(page, "code_inline")]
    for line in COMMAND.findall("\n".join([*spans, *fenced(page, "sh")]).replace("\\\n", " ")):
        command, rest = subcommand(re.split(r" [#|&]", line)[0].split())
        known = {"--help", *(name for option in command.params for name in option.opts)}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(rest))) <= known, line
        assert not (hasattr(command, "commands") and rest and rest[0].isalpha()), line


@pages_with(cheap_lines)
def test_the_cheap_commands_run(page, studio, capsys):
    for line in cheap_lines(page):
        code, said = kinevox_says(capsys, *line)
        assert code == 0, said
        assert all(Path(line[at + 1]).exists() for at, word in enumerate(line) if word == "-o")


def test_the_table_of_joints_is_the_skeleton():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")
    names = {}
    for joint, left, right in re.findall(r"^\| `(\w+)` \| (\d+) \| (\d+) \|$", page, re.MULTILINE):
        sides = {left: f"left_{joint}", right: f"right_{joint}"}
        names |= {left: joint} if left == right else sides
    assert tuple(names[index] for index in sorted(names, key=int)) == kinevox.JOINT_NAMES


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_leads_to_its_file_and_heading():
    broken = []
    for page in PAGES:
        links = [token.attrs["href"] for token in tokens(page, "link_open")]
        links += [token.attrs["src"] for token in tokens(page, "image")]
        for link in (link for link in links if "://" not in link):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_every_page_can_be_reached_from_another():
    linked = {
        (page.parent / token.attrs["href"].partition("#")[0]).resolve()
        for page in PAGES
        for token in tokens(page, "link_open")
    }
    assert [page.name for page in PAGES if page not in {README, *linked}] == []


def test_every_module_that_is_named_exists():
    folders = ("src", "tests", "benchmarks", "tools")
    files = [
        *ROOT.glob("*.py"),
        *(file for name in folders for file in (ROOT / name).rglob("*.py")),
    ]
    missing = []
    for page in PAGES:
        for name in re.findall(r"(?<![\w/*.-])[\w/]+\.py\b", page.read_text("utf-8")):
            if not any(file.match(name) for file in files):
                missing.append(f"{page.name}: {name}")
        for token in tokens(page, "code_inline"):
            for dotted in re.findall(r"^kinevox\.([a-z_.]+)", token.content):
                package = ROOT / "src" / "kinevox" / dotted.split(".")[0]
                is_module = package.is_dir() or package.with_suffix(".py").exists()
                if not (is_module or dotted in kinevox.__all__):
                    missing.append(f"{page.name}: kinevox.{dotted}")
    assert not missing
