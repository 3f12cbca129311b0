from pathlib import Path

import pytest

from kinevox.core.errors import KinevoxError
from kinevox.storage.atomic import replacing


def test_the_file_appears_only_at_the_end(tmp_path):
    path = tmp_path / "new" / "preview.mp4"
    with replacing(path) as temporary:
        temporary.write_text("whole")
        assert (temporary.parent, temporary.suffix, path.exists()) == (path.parent, ".mp4", False)
    assert [file.read_text() for file in path.parent.iterdir()] == ["whole"]


def test_an_interruption_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "result.npz"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("name", "message"), [("", "is a folder"), ("file/result.npz", "cannot be written")]
)
def test_an_impossible_place_fails_before_the_work(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(KinevoxError, match=message), replacing(Path(name)):
        pytest.fail("the work began")
