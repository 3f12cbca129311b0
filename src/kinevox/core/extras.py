"""The optional parts of an install."""

from importlib.util import find_spec

from kinevox.core.errors import KinevoxError


def needs_extra(extra: str, job: str, *modules: str) -> None:
    """Refuse a job whose modules are missing, with the command that installs them."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise KinevoxError(
            f'{job} needs {", ".join(missing)}. In the checkout, run: pip install ".[{extra}]"'
        )
