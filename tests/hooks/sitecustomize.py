"""Python loads this into every process that has this folder on its path, children included."""

import os

if "SEAL_LOG" in os.environ:
    import seal  # noqa: F401
if "TRAP_LOG" in os.environ:
    import traps  # noqa: F401
