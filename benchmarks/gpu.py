"""Checks `--device cuda` against the plain versions, and times it. It needs no data.

python benchmarks/gpu.py

The paper's networks run untrained and at full size. What trained ones would say of a staged scene
is added to their outputs, so that everyone in it goes through the 3D stage.
"""

import argparse
import copy
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import from_tests
import numpy as np
import torch

from kinevox import JOINT_NAMES, Frame, KinevoxError, Pipeline, Rig, Settings
from kinevox.core.camera import aimed_camera
from kinevox.core.image_presets import BACKBONE_PRESETS, STRIDE, Extractor
from kinevox.core.preset import PRESETS, Edn
from kinevox.core.skeleton import BODY, HIPS, root
from kinevox.detectors.backbone import View
from kinevox.gpu import device, modules, projection
from kinevox.gpu.backbone import open_detector
from kinevox.gpu.networks import GpuNetworks
from kinevox.inference import cuda_runtime
from kinevox.inference.weights import BACKBONE, LIMB_DEPTH, SHIPPED, VOXEL, Model, Weights
from kinevox.networks.loading import load_onnx
from kinevox.training.bodies import rotated
from kinevox.training.images.backbone_targets import heatmap_targets
from kinevox.training.rendering.mesh import body_mesh
from kinevox.voxel.stage import VoxelStage

reference = from_tests.load("networks/projection")

FPS, PERIOD = 30, 60  # the scene repeats after this many frames
UNTRAINED = Path("untrained")
FAINT = 1e-3  # the fraction of an untrained network's output that is kept
LIMIT_MM = 120  # an untrained network's joints are rough, and a live frame's lag a little
DISTORTION = np.array([-0.1, 0.02, 0, 0, 0])


class Scene:
    """People who sway and turn on a circle, as a ring of cameras and a perfect backbone see."""

    def __init__(self, preset, views, people, place):
        self.preset, self.place = preset, place
        self._angles = 2 * np.pi * np.arange(people) / people
        headings = 0.4 + 2 * np.pi * np.arange(views) / views
        centres = np.column_stack([4.5 * np.cos(headings), 4.5 * np.sin(headings), [2.4] * views])
        cameras = (
            aimed_camera(str(view), centre, np.array([0, 0, 1.0]), 0.9, preset.picture)
            for view, centre in enumerate(centres)
        )
        self.rig = Rig(tuple(replace(camera, distortion=DISTORTION) for camera in cameras))
        self.views = [View(camera, preset.picture) for camera in self.rig.cameras]
        shape = (views, *preset.picture[::-1], 3)
        self.images = tuple(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8))
        self._maps = {}
        self.shown = [part.clone() for part in self._true_maps(0)]

    def poses(self, number):
        sway, body = np.sin(2 * np.pi * number / PERIOD) / 2, body_mesh().joints[0].astype(float)
        bodies = np.tile(body - [0, 0, body[:, 2].min()], (len(self._angles), 1, 1))
        on_circle = rotated(bodies, self._angles + sway) + np.array([1.2, 0, 0])
        return rotated(on_circle, self._angles + sway / 3)

    def frame(self, number):
        for shown, part in zip(self.shown, self._true_maps(number % PERIOD), strict=True):
            shown.copy_(part)
        return Frame(number, number / FPS, self.images)

    def _true_maps(self, number):
        if number not in self._maps:
            poses = self.poses(number)
            points = np.concatenate([poses, root(poses)[:, None]], 1)
            per_view = [self._maps_of(view.cells, points) for view in self.views]
            self._maps[number] = [torch.stack(part) for part in zip(*per_view, strict=True)]
        return self._maps[number]

    def _maps_of(self, camera, points):
        as_tensor = partial(torch.tensor, dtype=torch.float32, device=self.place)
        cells, at = as_tensor(camera.project(points)), as_tensor(np.indices(camera.size).T)
        heatmaps = heatmap_targets(cells[None], camera.size[::-1], self.preset.heatmap_sigma)[0]
        whose = (at[..., None, :] - cells[:, -1]).norm(dim=-1).argmin(-1)
        sides = torch.cat([at - cells.amin(1)[whose], cells.amax(1)[whose] - at], -1) + 2
        depths = as_tensor((points[:, -1] - camera.centre) @ camera.rotation[2])
        return heatmaps, sides.permute(2, 0, 1), depths[whose] / (STRIDE * camera.matrix[1, 1])


class Staging:
    """Stands in for `load_onnx`. It keeps each network's plain copy, and its latest run."""

    def __init__(self, scene):
        self.scene, self.plain, self.latest = scene, {}, {}

    def __call__(self, network, path):
        if path.stem == "depth":  # the keypoint depth network is the same in every preset
            path = SHIPPED / path.name
        trained = path.parent != UNTRAINED
        if trained:
            load_onnx(network, path)
        else:
            # Layers that start at zero would hide faults, and run faster than trained ones.
            for name, weight in network.named_parameters():
                if name.endswith("weight") and weight.abs().max() < 0.01:
                    weight.data.normal_(0, 0.3 / weight[0].numel() ** 0.5)
        self.plain[path.stem] = copy.deepcopy(network).to(self.scene.place).eval()
        network.register_forward_hook(partial(self._after, path.stem, trained))

    def _after(self, name, trained, _, inputs, outputs):
        self.latest[name] = inputs[0], outputs[0]
        return outputs if trained else self.staged(name, inputs[0], outputs)

    def staged(self, name, given, outputs):
        if name == "detection":
            left, right = (given[:, BODY.tolist().index(hip)] for hip in HIPS)
            return (left + right) / 2 + FAINT * outputs[0], 0.8 + FAINT * outputs[1]
        truths = {"backbone": self.scene.shown[:2], "depth-estimator": self.scene.shown[2:]}
        if name in truths:
            return [true + FAINT * own for true, own in zip(truths[name], outputs, strict=True)]
        return outputs  # an untrained Joint Localization Network already follows its planes


class PlainNetworks:
    """One whole volume after another, through float32 modules with no graph."""

    def __init__(self, networks, staging):
        self.preset, self.depth, self.cubes = networks.preset, networks.depth, []
        self._staging, self._like = staging, torch.empty(0, device=staging.scene.place)

    def project(self, volume):
        return reference.planes(reference.volume_from_features(volume, self._like))

    def detect(self, tiles):
        return [self._run("detection", self.project(tile)[0]) for tile in tiles]

    def localise(self, cubes):
        self.cubes = list(cubes)
        return [self._run("localisation", torch.stack(self.project(c)))[0] for c in self.cubes]

    def _run(self, name, sample):
        outputs = self._staging.plain[name](sample[None])
        return [modules.download(o[0]) for o in self._staging.staged(name, sample[None], outputs)]


class Report:
    """Times in milliseconds, and errors with their limits."""

    def __init__(self, place, warm_ups, repeats):
        self._wait = torch.get_device_module(place).synchronize
        self._warm_ups, self._repeats, self.failed = warm_ups, repeats, False
        print("| What | Figure |\n| --- | --- |")

    def row(self, label, figure):
        print(f"| {label} | {figure} |", flush=True)

    def check(self, label, error, limit):
        self.failed |= not error <= limit
        self.row(label, f"{error:.2g}, {'within' if error <= limit else 'FAILS'} {limit:g}")

    def time(self, label, work):
        times = []
        for _ in range(self._warm_ups + self._repeats):
            start = time.perf_counter()
            work()
            self._wait()
            times.append(1000 * (time.perf_counter() - start))
        taken = median(times[self._warm_ups :])
        self.row(label, f"{taken:.2f} ms, {1000 / taken:.1f} a second")
        return taken


def relative(ours, plain):
    """The error against the plain version's own spread."""
    ours, plain = (torch.as_tensor(part).cpu().double() for part in (ours, plain))
    return float((ours - plain).norm() / (plain - plain.mean()).norm())


def worst_mm(found, true):
    """The worst person's mean error. It is infinite if someone is missing or made up."""
    if len(found) != len(true):
        return np.inf
    joints = np.array([person.joints for person in found])
    return 1000 * np.linalg.norm(joints[:, None] - true, axis=-1).mean(-1).min(0).max()


def whole_pipeline(report, label, scene, networks, raw):
    pipeline = Pipeline(scene.rig, Settings(raw=raw), detector="backbone", networks=networks)
    found = []
    report.time(label, lambda: found.append(pipeline.step(scene.frame(len(found)))))
    errors = [worst_mm(people, scene.poses(number)) for number, people in enumerate(found)]
    report.check(f"{label}: error against the truth, mm", median(errors), LIMIT_MM)


def parts(report, scene, networks, staging):
    detector = open_detector(scene.rig, networks.weights)
    detect = partial(detector.detect, scene.frame(0).images, [])
    sightings = detect()
    report.time("Images to sightings", detect)
    fitted = [view.fit(image) for view, image in zip(scene.views, scene.images, strict=True)]
    error = relative(staging.latest["backbone"][0], np.array(fitted))
    report.check("Resized images against OpenCV's", error, 0.05)

    plain = PlainNetworks(networks, staging)
    fast, slow = (
        partial(VoxelStage(scene.rig, each, refined=False).find, sightings)
        for each in (networks, plain)
    )
    found = np.array([person.joints for person in fast()])
    report.check("3D stage against plain PyTorch, mm", worst_mm(slow(), found), 5)
    report.check("3D stage against itself, mm", worst_mm(fast(), found), 0)
    for name in ("backbone", "depth-estimator", "detection", "localisation"):
        given, ours = staging.latest[name]
        error = relative(ours, staging.plain[name](given)[0])
        report.check(f"The {name} network against float32", error, 0.05)
    ratio = report.time("3D stage, plain PyTorch", slow) / report.time("3D stage", fast)
    report.row("3D stage, times as fast (target 5)", f"{ratio:.1f}")

    for values in {id(row.values): row.values for row in sightings.heatmaps}.values():
        values.uniform_()  # so that every voxel counts
    fused = partial(projection.project, plain.cubes, scene.place)
    dense = torch.stack([torch.stack(plain.project(cube)) for cube in plain.cubes])
    report.check("Kernel against the dense version", relative(torch.stack(fused(), 1), dense), 0.02)
    report.time("Everyone's planes, dense", lambda: [plain.project(c) for c in plain.cubes])
    report.time("Everyone's planes, kernel", fused)


def onnx_runtime(report):
    model, label = Weights.open().model(LIMB_DEPTH), "The limb model in ONNX Runtime"
    crop = np.random.default_rng(0).random((3, *model.preset.crop[::-1]), np.float32)
    opened = partial(cuda_runtime.CudaNetwork, model.path(LIMB_DEPTH.name))
    try:
        network = opened()
    except KinevoxError as error:
        report.row(label, f"Not run. {error}")
        return
    with patch.object(cuda_runtime, "PROVIDER", "CPUExecutionProvider"):
        error = relative(network.run(crop)[0], opened().run(crop)[0])
    report.check(f"{label} against the CPU", error, 0.02)
    report.time(f"{label}, one crop", partial(network.run, crop))


def main(cpu):
    image, voxel = BACKBONE_PRESETS["paper"], PRESETS["paper"]
    views, people, rounds = 5, 4, (PERIOD, 2 * PERIOD)
    if cpu:
        device.KIND, projection.BRICK, views, people, rounds = "cpu", 16, 3, 2, (0, 1)
        trunk, edn = Extractor("test_resnet", "pyramid", 8), Edn((4,) * 4, (1, 0, 0, 0), kernel=3)
        image = replace(image, backbone=trunk, estimator=trunk, picture=(192, 160), heatmap_sigma=1)
        voxel = replace(voxel, tile_shape=(32, 32, 8), tile_voxel_m=0.15, cube_voxels=16)
        voxel = replace(voxel, detection=edn, localisation=edn)
    place = device.open_device()
    name = "The CPU, at tiny sizes" if cpu else torch.cuda.get_device_name()
    print(f"{name}; PyTorch {torch.__version__}; {views} views, {people} people\n")
    torch.manual_seed(0)
    scene, report = Scene(image, views, people, place), Report(place, *rounds)
    validation = {"joints": JOINT_NAMES, "root_depth_sigma": 0.05}
    backbone = {BACKBONE.name: Model(BACKBONE, UNTRAINED, image, {}, validation, "cuda")}
    paper = backbone | {VOXEL.name: Model(VOXEL, UNTRAINED, voxel, device="cuda")}
    with patch.object(modules, "load_onnx", Staging(scene)) as staging, torch.no_grad():
        networks = GpuNetworks(Weights(UNTRAINED, paper, "cuda"))
        whole_pipeline(report, "The paper's pipeline (target 120)", scene, networks, raw=True)
        whole_pipeline(report, "With tracking and refinement", scene, networks, raw=False)
        parts(report, scene, networks, staging)
        networks = GpuNetworks(Weights(UNTRAINED, backbone, "cuda"))
        whole_pipeline(report, "With the shipped voxel networks", scene, networks, raw=False)
    onnx_runtime(report)
    return report.failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cpu", action="store_true", help="tiny sizes, with TRITON_INTERPRET=1")
    try:
        sys.exit(main(parser.parse_args().cpu))
    except KinevoxError as error:
        sys.exit(str(error))
