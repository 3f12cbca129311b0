"""`kinevox demo`."""

from kinevox.cli.options import OverwriteOption
from kinevox.cli.run import run


def demo(overwrite: OverwriteOption = False) -> None:
    """Run on a real four-camera clip, and leave a result and a preview in kinevox-demo/."""
    from kinevox.datasets.demo import sample_recording

    run([sample_recording()], ["kinevox-demo/lab.npz", "kinevox-demo/lab.mp4"], overwrite=overwrite)
