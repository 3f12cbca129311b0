"""`kinevox demo`."""

from kinevox.cli.console import progress_bars
from kinevox.cli.options import OverwriteOption
from kinevox.cli.run import run
from kinevox.cli.startup import compiling_while_downloading, importing


def demo(overwrite: OverwriteOption = False) -> None:
    """Run on a real four-camera clip, and leave a result and a preview in kinevox-demo/."""
    with importing():
        from kinevox.datasets import demo as sample
        from kinevox.detectors import blazepose
        from kinevox.inference.downloads import fetch

    with progress_bars(), compiling_while_downloading():
        fetch([*sample.ASSETS, *blazepose.ASSETS])
    outputs = ["kinevox-demo/lab.npz", "kinevox-demo/lab.mp4"]
    run([sample.sample_recording()], outputs, overwrite=overwrite)
