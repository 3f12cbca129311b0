"""Times every command and the Python API, small and large, as Markdown tables.

python benchmarks/speed.py DATA [--only GROUP,...] [--size quick|usual|full] [--cpu]

Run it on an idle machine. At the usual size it takes about six minutes on two cores.
"""

import argparse
import sys
import time
import traceback
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import commands, files, growth, recordings, training
from timing.bench import SIZES, Bench

import kinevox

GROUPS = {
    group.__name__: group
    for group in (
        recordings.recordings,
        commands.commands,
        commands.takes,
        growth.crowds,
        growth.floors,
        growth.lengths,
        growth.checking,
        growth.calibrating,
        files.calibrations,
        files.readers,
        files.exporters,
        files.edits,
        files.report,
        files.previews,
        training.training,
    )
}


def groups_named(text):
    if unknown := set(text.split(",")) - GROUPS.keys():
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not among {', '.join(GROUPS)}")
    return text.split(",")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds shelf, campus, lab, truth, motions and gait")
    parser.add_argument("--only", type=groups_named, default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument(
        "--size",
        choices=SIZES,
        default="usual",
        help="quick only tries each row, and full also takes 100,000 frames through the whole loop",
    )
    parser.add_argument("--cpu", action="store_true", help="count CPU time, as on a busy machine")
    arguments, failed = parser.parse_args(), []
    data = arguments.data.resolve()
    warnings.simplefilter("ignore")
    kinevox.run(data / "shelf", frames=(300, 305))  # compiles the kernels, if that is still to do
    for name in arguments.only:
        start = time.perf_counter()
        with TemporaryDirectory() as scratch:
            try:
                GROUPS[name](Bench(data, Path(scratch), SIZES[arguments.size], arguments.cpu))
            except Exception:  # the other groups' figures are still worth having
                traceback.print_exc()
                failed.append(name)
        print(f"({name} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
