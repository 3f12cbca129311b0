"""`kinevox evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from kinevox.cli.data import open_data
from kinevox.cli.options import CamerasOption, FootageOption, ResultArgument, WeightsOption
from kinevox.core.extras import needs_extra
from kinevox.core.settings import DEFAULT_SMOOTH_HZ, Settings

evaluate = Typer(
    help="Score a result on a data set, or weights on synthetic takes.", no_args_is_help=True
)

ActorsFile = Annotated[Path, Argument(help="The data set's actorsGT.mat.")]
FitScale = Annotated[
    bool, Option("--fit-scale", help="For one camera: first fit one scale to the whole recording.")
]


@evaluate.command()
def shelf(result: ResultArgument, truth: ActorsFile, fit_scale: FitScale = False) -> None:
    """PCP3D on Shelf's test frames."""
    _actors(result, truth, "shelf", fit_scale)


@evaluate.command()
def campus(result: ResultArgument, truth: ActorsFile, fit_scale: FitScale = False) -> None:
    """PCP3D on Campus's test frames."""
    _actors(result, truth, "campus", fit_scale)


@evaluate.command()
def panoptic(
    result: ResultArgument, sequence: Annotated[Path, Argument(help="The sequence's folder.")]
) -> None:
    """AP25 to AP150, recall and MPJPE on a CMU Panoptic sequence."""
    from kinevox.evaluation.protocols import evaluate_panoptic
    from kinevox.formats.results.npz import read_npz

    _print(evaluate_panoptic(read_npz(result), sequence))


@evaluate.command()
def synthetic(
    motions: Annotated[Path, Argument(help="A motion bank.")],
    scene: Literal["room", "couple", "hall", "platform"] = "room",
    cameras: Annotated[int, Option(min=1, max=64)] = 4,
    takes: Annotated[int, Option(min=1, help="Each is four seconds long.")] = 5,
    split: Annotated[
        Literal["val", "test"], Option(help="Choose settings on val, and report test.")
    ] = "val",
    weights: WeightsOption = None,
    detector: Annotated[
        str | None, Option(help="Render the takes, and find their people with this detector.")
    ] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="Use every Nth frame.")] = 1,
    smooth: Annotated[float, Option(metavar="HZ")] = DEFAULT_SMOOTH_HZ,
    raw: Annotated[bool, Option("--raw")] = False,
) -> None:
    """All the metrics on takes with exact truth: as faulty keypoints, or rendered."""
    from kinevox.detectors.registry import DEFAULT_DETECTOR
    from kinevox.evaluation.precision import score_precision
    from kinevox.evaluation.synthetic import compare, on_body
    from kinevox.evaluation.synthetic_takes import make_take
    from kinevox.evaluation.tracks import score_tracks
    from kinevox.training.motions import MotionBank

    bank = MotionBank.load(motions, split)
    made = (make_take(bank, scene, cameras, seed).thinned(every) for seed in range(takes))
    if detector:
        needs_extra("train", "Rendering", "torch")
        from kinevox.evaluation.rendered import filmed

        made = (filmed(take, seed) for seed, take in enumerate(made))
    run = compare(made, Settings(smooth=smooth, raw=raw), weights, detector or DEFAULT_DETECTOR)
    _print(
        asdict(score_precision(run.truth, run.found, run.confidence))
        | asdict(score_tracks(run.truth, run.found))
        | {"body": asdict(score_precision(*on_body(run), run.confidence))}
    )


@evaluate.command()
def poses(
    data: Annotated[
        Path, Argument(help="A 3D data set, a result (.npz) of own footage, or a motion bank.")
    ],
    weights: WeightsOption = None,
    cameras: CamerasOption = None,
    recording: FootageOption = None,
    renders: Annotated[int, Option(min=1, help="How many to make of a motion bank.")] = 2000,
    along_rays: Annotated[
        bool, Option("--along-rays", help="Take X and Y from the heatmaps and the camera.")
    ] = False,
) -> None:
    """The limb depth model's MPJPE, P-MPJPE, 3DPCK and AUC on a test split, by action."""
    from kinevox.core.skeleton import BODY
    from kinevox.evaluation.lifting import lift_all
    from kinevox.evaluation.monocular import score_by_action, score_poses
    from kinevox.inference.weights import LIMB_DEPTH, Weights
    from kinevox.training.motions import MotionBank

    model, opened = (
        Weights.open(weights).model(LIMB_DEPTH),
        open_data(data, "test", cameras, recording),
    )
    if isinstance(opened, MotionBank):
        needs_extra("train", "Rendering", "torch")
        from kinevox.evaluation.rendered import rendered_images

        run, joints = lift_all(model, rendered_images(opened, renders)), BODY.tolist()
    else:
        run, joints = lift_all(model, opened.images), [j for j in opened.scored if j in BODY]
    found = run.along_rays if along_rays else run.lifted
    actions = score_by_action(found, run.truth, run.actions, joints)
    by_action = {action: asdict(scores) for action, scores in actions.items() if action}
    _print(asdict(score_poses(found, run.truth, joints)) | {"actions": by_action})


def _actors(
    result: Path, truth: Path, data_set: Literal["shelf", "campus"], fit_scale: bool
) -> None:
    from kinevox.evaluation.protocols import evaluate_actors
    from kinevox.formats.results.npz import read_npz

    _print(evaluate_actors(read_npz(result), truth, data_set, fit_scale=fit_scale))


def _print(scores: dict[str, Any]) -> None:
    """One line of JSON, to two decimals, with null for what could not be measured."""
    plain = json.loads(
        json.dumps(scores), parse_float=lambda x: round(float(x), 2), parse_constant=lambda _: None
    )
    print(json.dumps(plain))
