"""A folder of trained networks: one ONNX file each, and `weights.json` with their preset."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kinevox.core.errors import KinevoxError
from kinevox.core.preset import Preset

_SHIPPED = Path(__file__).resolve().parents[1] / "weights"
NETWORKS = ("depth", "detection", "localisation")
INDEX = "weights.json"
_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    """Trained networks, and the preset that they must be run with."""

    folder: Path
    preset: Preset
    training: dict[str, Any]  # by network: how it was trained

    @classmethod
    def open(cls, folder: Path | None = None) -> "Weights":
        """The weights in a folder that `kinevox train` wrote, or else the shipped ones."""
        folder = folder or _SHIPPED
        remedy = "Name a folder that `kinevox train` has finished writing."
        try:
            index = json.loads((folder / INDEX).read_bytes())
            if index["format_version"] > _FORMAT_VERSION:
                raise KinevoxError(f"{folder} is from a newer kinevox. Upgrade kinevox to use it.")
            weights = cls(folder, Preset.from_dict(index["preset"]), index["training"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise KinevoxError(f"Cannot read {folder / INDEX} ({error}). {remedy}") from error
        for network in NETWORKS:
            if not weights.path(network).is_file():
                raise KinevoxError(f"{weights.path(network)} is missing. {remedy}")
        return weights

    @property
    def name(self) -> str:
        """The preset and a hash of the networks, which tells any two sets of weights apart."""
        digest = hashlib.sha256(b"".join(self.path(network).read_bytes() for network in NETWORKS))
        return f"{self.preset.name}-{digest.hexdigest()[:12]}"

    def path(self, network: str) -> Path:
        return self.folder / f"{network}.onnx"

    def index(self) -> str:
        """The text of `weights.json`."""
        index = {"format_version": _FORMAT_VERSION, "preset": asdict(self.preset)}
        return json.dumps(index | {"training": self.training}, indent=2) + "\n"
