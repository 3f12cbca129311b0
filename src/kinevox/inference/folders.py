"""Where models are kept: kinevox's cache, and a folder that the user supplies."""

import os
from pathlib import Path

from kinevox.core.errors import KinevoxError

FOLDER_VARIABLE = "KINEVOX_MODELS"


def cache_folder() -> Path:
    import platformdirs  # here, as machines that only train lack it

    return platformdirs.user_cache_path("kinevox")


def supplied_folder() -> Path | None:
    """None if the user has named none."""
    if not (setting := os.environ.get(FOLDER_VARIABLE)):
        return None
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise KinevoxError(
            f"{FOLDER_VARIABLE} names {folder}, which is not a folder. Correct it or unset it."
        )
    return folder
