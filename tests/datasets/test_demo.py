import shutil

from kinevox.datasets.demo import sample_recording


def test_the_sample_is_the_lab_recording_and_can_be_supplied_by_hand(data, tmp_path, monkeypatch):
    shutil.copytree(data / "lab", tmp_path / "lab", copy_function=shutil.copyfile)
    monkeypatch.setenv("KINEVOX_MODELS", str(tmp_path))
    assert sample_recording() == tmp_path / "lab"
