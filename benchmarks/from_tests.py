"""The tests' own modules that the benchmarks use too."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path


def load(name):
    spec = spec_from_file_location(name, Path(__file__).parents[1] / "tests" / f"{name}.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


boards, rig_scores, tool_files = map(load, ("boards", "rig_scores", "tool_files"))
