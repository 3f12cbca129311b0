"""`kinevox demo`."""

from pathlib import Path

from kinevox.cli.run import run

_FOLDER = Path("kinevox-demo")


def demo() -> None:
    """Run on a real four-camera clip, and leave a result and a preview in kinevox-demo/."""
    from kinevox.detectors.sample import sample_recording

    run(sample_recording(), [_FOLDER / "lab.npz", _FOLDER / "lab.mp4"])
