"""Opens media for reading, in the same way on every supported PyAV."""

from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from av.container import InputContainer


def open_container(source: Any, demuxer: str | None = None, **settings: Any) -> "InputContainer":
    """`av.open`, which also takes files whose tags are not UTF-8, as many cameras write them."""
    import av

    # PyAV 18 refuses such tags by default. Later ones accept them, and have no such argument.
    if av.__version__.startswith("18."):
        settings["metadata_errors"] = "ignore"
    return cast("InputContainer", av.open(source, "r", demuxer, **settings))
