"""A folder of trained models: an ONNX file for each network, and a JSON file for each model."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

from kinevox.core.errors import KinevoxError
from kinevox.core.image_presets import BackbonePreset, LimbPreset
from kinevox.core.preset import MotionPreset, Preset

SHIPPED = Path(__file__).resolve().parents[1] / "weights"
DEVICES = ("cpu", "cuda")
_FORMAT_VERSION = 1
_REMEDY = "Name a folder that `kinevox train` has finished writing."

AnyPreset = TypeVar("AnyPreset", Preset, MotionPreset, LimbPreset, BackbonePreset)


@dataclass(frozen=True)
class Kind(Generic[AnyPreset]):
    """Networks that are trained and used together."""

    name: str
    preset: type[AnyPreset]
    networks: tuple[str, ...]

    def index(self, folder: Path) -> Path:
        return folder / f"{self.name}.json"


VOXEL = Kind("voxel", Preset, ("depth", "detection", "localisation"))
MOTION = Kind("motion", MotionPreset, ("motion",))
LIMB_DEPTH = Kind("limb-depth", LimbPreset, ("limb-depth",))
BACKBONE = Kind("backbone", BackbonePreset, ("backbone", "depth-estimator"))
KINDS: dict[str, Kind[Any]] = {
    VOXEL.name: VOXEL,
    MOTION.name: MOTION,
    LIMB_DEPTH.name: LIMB_DEPTH,
    BACKBONE.name: BACKBONE,
}


@dataclass(frozen=True)
class Model(Generic[AnyPreset]):
    """Trained networks, and the preset that they must be run with."""

    kind: Kind[AnyPreset]
    folder: Path
    preset: AnyPreset
    training: dict[str, Any] = field(default_factory=dict)  # by network: each round of it
    validation: dict[str, Any] = field(default_factory=dict)  # errors on held-out samples
    device: str = "cpu"  # that it is to run on

    def path(self, network: str) -> Path:
        return self.folder / f"{network}.onnx"

    def index(self) -> str:
        """The text of its JSON file."""
        index = {"format_version": _FORMAT_VERSION, "preset": asdict(self.preset)}
        records = {"training": self.training, "validation": self.validation}
        return json.dumps(index | records, indent=2) + "\n"


@dataclass(frozen=True)
class Weights:
    """The models in a folder. The shipped ones stand in for those that it lacks."""

    folder: Path
    own: dict[str, Model[Any]]  # by kind
    device: str = "cpu"

    @classmethod
    def open(cls, folder: Path | None = None, device: str = "cpu") -> "Weights":
        """A folder that `kinevox train` wrote, or else the shipped one, to run on a device."""
        if device not in DEVICES:
            raise KinevoxError(f"There is no device {device!r}. Choose {' or '.join(DEVICES)}.")
        folder = folder or SHIPPED
        kinds = [kind for kind in KINDS.values() if kind.index(folder).exists()]
        if not kinds:
            names = ", ".join(kind.index(folder).name for kind in KINDS.values())
            raise KinevoxError(f"{folder} holds none of {names}. {_REMEDY}")
        return cls(folder, {kind.name: _read(kind, folder, device) for kind in kinds}, device)

    def model(self, kind: Kind[AnyPreset]) -> Model[AnyPreset]:
        return self.own.get(kind.name) or _read(kind, SHIPPED, self.device)

    @property
    def name(self) -> str:
        """The voxel preset and a hash of the networks, which tells any two folders apart."""
        voxel, digest = self.model(VOXEL), hashlib.sha256()
        for model in ({VOXEL.name: voxel} | self.own).values():
            for network in model.kind.networks:
                digest.update(model.path(network).read_bytes())
        return f"{voxel.preset.name}-{digest.hexdigest()[:12]}"


def _read(kind: Kind[AnyPreset], folder: Path, device: str) -> Model[AnyPreset]:
    try:
        index = json.loads(kind.index(folder).read_bytes())
        if index["format_version"] > _FORMAT_VERSION:
            raise KinevoxError(f"{folder} is from a newer kinevox. Upgrade kinevox to use it.")
        preset = _from_json(kind.preset, index["preset"])
        model = Model(kind, folder, preset, index["training"], index["validation"], device)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise KinevoxError(f"Cannot read {kind.index(folder)} ({error}). {_REMEDY}") from error
    for network in kind.networks:
        if not model.path(network).is_file():
            raise KinevoxError(f"{model.path(network)} is missing. {_REMEDY}")
    return model


def _from_json(kind: Any, value: Any) -> Any:
    """The inverse of `dataclasses.asdict`, after a trip through JSON."""
    if isinstance(kind, type) and is_dataclass(kind):
        kinds = get_type_hints(kind)
        return kind(**{name: _from_json(kinds[name], part) for name, part in value.items()})
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise ValueError(f"{value!r} is not one of {get_args(kind)}")
    return tuple(value) if isinstance(value, list) else value
