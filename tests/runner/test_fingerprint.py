"""Which changes to the package make a finished take stale."""

import pytest

from kinevox.runner.fingerprint import package_digest

SOURCE = 'def fit(x):\n    """Fits."""\n    return 2 * x  # twice\n'


@pytest.mark.parametrize(
    ("name", "text", "stale"),
    [
        ("voxel/stage.py", SOURCE.replace("2", "3"), True),
        ("body/fit.py", SOURCE, True),
        ("body/model.xml", "<model/>", True),
        ("voxel/stage.py", SOURCE.replace("Fits", "Solves").replace("twice", "double"), False),
        ("voxel/stage.py", SOURCE.replace("2 * x", "(2*x)"), False),
        ("voxel/__pycache__/stage.nbi", "", False),
        ("weights/README.md", "A card.", False),
        ("cli/run.py", SOURCE, False),
        ("formats/exports/trc.py", SOURCE, False),
    ],
)
def test_only_what_computes_a_result_counts(tmp_path, monkeypatch, name, text, stale):
    monkeypatch.setattr("kinevox.inference.model_cache._folder", lambda: tmp_path / "cache")

    def digest(package, files):
        for path, content in ({"voxel/stage.py": SOURCE} | files).items():
            (package / path).parent.mkdir(parents=True, exist_ok=True)
            (package / path).write_text(content)
        return package_digest(package)

    assert (digest(tmp_path / "old", {}) != digest(tmp_path / "new", {name: text})) == stale
