"""The Triton kernel: run by the interpreter, and compiled for an H100."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks.projection import planes, volume_from_features

from kinevox.core.camera import aimed_camera
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, JOINTS
from kinevox.detectors.backbone import View
from kinevox.gpu import projection
from kinevox.voxel import projection as cpu_projection
from kinevox.voxel.decay import DecayedRays
from kinevox.voxel.features import FeatureVolume
from kinevox.voxel.volume import Volume

CPU = torch.device("cpu")
# A launch in all but its last step, with a driver that only names the chip.
COMPILE = """
import json, sys, types, triton
from triton.backends.compiler import GPUTarget
from kinevox.gpu.kernel import project_bricks
triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda _: 0,
    get_current_target=lambda: GPUTarget("cuda", 90, 32),
))
tensors, given = json.loads(sys.argv[1])
given |= {name: triton.MockTensor(getattr(triton.language, kind)) for name, kind in tensors.items()}
print(project_bricks.warmup(**given, grid=(1, 1)).asm["ptx"])
"""


def random_volumes(rng, shape, joints=slice(None), along_ray=True, tail=0.3, count=2, far=0.0):
    """Cameras with distortion, some of them inside the volumes, and some sightings mirrored."""
    cameras = [
        replace(
            aimed_camera(
                "", far + at, far + rng.normal(0, 0.4, 3), 0.9, (160, 120)[:: rng.choice([1, -1])]
            ),
            distortion=np.array([rng.uniform(-0.2, 0), 0, 0, 0, 0]),
        )
        for at in rng.normal(0, 2, (rng.integers(1, 4), 3))
    ]
    rig, cells = Rig(tuple(cameras)), [View(camera, (160, 120)).cells for camera in cameras]
    values = [rng.random((*c.size[::-1], JOINTS)).astype("f2").astype("f4") for c in cells]
    volumes = []
    for _ in range(count):
        view = np.sort(rng.integers(len(rig), size=rng.integers(1, 5)))
        boxes = rng.uniform([-5, -5, 15, 15], [15, 15, 45, 45], (len(view), 4))
        rows = [
            Heatmaps(cells[v], values[v], box, 0, 0) for v, box in zip(view, boxes, strict=True)
        ]
        heatmaps = np.array([row.mirrored() if rng.random() < 0.3 else row for row in rows])
        each = (len(view), len(np.arange(JOINTS)[joints]))
        depth = rng.normal(np.linalg.norm(rig.centres[view] - far, axis=1)[:, None], 0.3, each)
        rays = DecayedRays(
            view=view,
            origin=None,
            direction=np.zeros((*each, 3)),
            width=None,
            weight=None,
            axis=None,
            depth=depth,
            sigma=rng.choice([0.1, 0.3, np.inf], each),
            tail=tail,
            along_ray=along_ray,
            joints=joints,
            heatmaps=heatmaps,
        )
        box = far + rng.uniform([-1, -1, 0, 0], [0, 0, 1, 1]) if rng.random() < 0.5 else None
        volume = Volume(far + rng.normal(0, 0.2, 3), rng.uniform(0.1, 0.4), shape, box)
        views = np.union1d(view, rng.integers(len(rig)))
        volumes.append(FeatureVolume(rays, volume, rig, views))
    return volumes


def assert_equal_to_the_reference_and_the_cpu(volumes):
    fused = projection.project(volumes, CPU)
    for index, each in enumerate(volumes):
        dense = planes(volume_from_features(each, torch.empty(0, dtype=torch.float64)))
        compiled = cpu_projection.project(each.rays, each.volume, each.rig, each.views)
        for ours, plain, name in zip(fused, dense, ("xy", "xz", "yz"), strict=True):
            np.testing.assert_allclose(ours[index], plain, atol=2e-4)
            # The CPU's kernel looks its exponentials up in a table.
            np.testing.assert_allclose(ours[index], getattr(compiled, name), atol=0.003)
    return fused


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1))
def test_the_kernel_equals_the_dense_version(seed):
    rng = np.random.default_rng(seed)
    shape, joints = tuple(rng.integers(5, 9, 3).tolist()), (BODY, slice(None))[rng.integers(2)]
    volumes = random_volumes(rng, shape, joints, bool(rng.integers(2)), rng.choice([0, 0.3]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(projection, "BRICK", 8)  # the interpreter's time goes by the programs
        assert_equal_to_the_reference_and_the_cpu(volumes)


def test_bricks_of_the_real_size_join_up_a_kilometre_from_the_origin():
    volumes = random_volumes(np.random.default_rng(1), (5, 9, 6), far=1000.0)
    assert all(
        (plane > 0.1).float().mean() > 0.1
        for plane in assert_equal_to_the_reference_and_the_cpu(volumes)
    )


def test_a_box_beside_its_volume_leaves_the_planes_empty():
    [each] = random_volumes(np.random.default_rng(1), (4, 4, 4), count=1)
    for box in ([5, 5, 6, 6], [-6, -6, -5, -5]):
        aside = replace(each, volume=replace(each.volume, box=np.array(box, float)))
        assert not any(plane.any() for plane in projection.project([aside], CPU))


def test_it_compiles_for_an_h100(tmp_path):
    given = projection.arguments(random_volumes(np.random.default_rng(0), (64, 64, 64)), CPU)
    tensors = {
        n: str(v.dtype).removeprefix("torch.") for n, v in given.items() if torch.is_tensor(v)
    }
    rest = {name: given[name] for name in given.keys() - tensors} | {"num_warps": projection.WARPS}
    line = [sys.executable, "-c", COMPILE, json.dumps([tensors, rest])]
    real = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(line, env=real, capture_output=True, text=True)
    assert ".target sm_90" in done.stdout, done.stderr
