"""Where models are kept: kinevox's cache, and a folder that the user supplies."""

import os
from pathlib import Path

FOLDER_VARIABLE = "KINEVOX_MODELS"


def cache_folder() -> Path:
    import platformdirs  # here, as machines that only train lack it

    return platformdirs.user_cache_path("kinevox")


def supplied_folder() -> Path | None:
    """None if the user has named none."""
    setting = os.environ.get(FOLDER_VARIABLE)
    return Path(setting).expanduser() if setting else None
