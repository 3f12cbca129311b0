import re
from pathlib import Path

import pytest
from studio import error_mm, film, ring, walk, write_recording

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run_and_find_the_person(page, tmp_path, monkeypatch):
    rig, person, names = ring(3), walk(12), {}
    write_recording(tmp_path / "my-take", rig, film(rig, [person]))
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert error_mm(names["result"].joints[0, :17], person[0, :17]) < 20
