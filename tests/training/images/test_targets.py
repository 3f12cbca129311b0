import numpy as np
import pytest
import torch
from studio import walk

from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS, to_cells
from kinevox.core.skeleton import (
    ANKLES,
    LEFT_ANKLE,
    LEFT_BIG_TOE,
    LEFT_ELBOW,
    LEFT_FOOT,
    LEFT_KNEE,
    LEFT_WRIST,
    MIRROR,
    RIGHT_BIG_TOE,
    RIGHT_HEEL,
)
from kinevox.detectors.limb_peaks import decode_heatmaps
from kinevox.training.images import backbone_targets
from kinevox.training.images.limb_targets import (
    LIMBS,
    heatmap_targets,
    joint_depth_maps,
    limb_depth_maps,
    limb_loss,
)

SHAPE = (64, 48)
FOREARM = LIMBS.tolist().index([LEFT_ELBOW, LEFT_WRIST])


def forearm():
    """From cell (10, 20) at a depth of 0.1 m to cell (30, 20) at -0.3 m. Nothing else is known."""
    cells, depths = torch.zeros(1, 23, 2), torch.full((1, 23), torch.nan)
    cells[0, [LEFT_ELBOW, LEFT_WRIST]] = torch.tensor([[10.0, 20], [30, 20]])
    depths[0, [LEFT_ELBOW, LEFT_WRIST]] = torch.tensor([0.1, -0.3])
    return cells, depths


def test_a_limbs_depth_runs_linearly_between_its_ends_and_is_unknown_off_it():
    maps, known = limb_depth_maps(*forearm(), SHAPE)
    assert maps[0, FOREARM, 20, 10:31] == pytest.approx(np.linspace(0.1, -0.3, 21), abs=1e-6)
    assert maps[0, FOREARM, 21, 20] == pytest.approx(-0.1)
    assert known[0, FOREARM].nonzero().aminmax(dim=0).min.tolist() == [19, 9]
    assert known.sum() == known[0, FOREARM].sum() == 3 * 23
    assert not maps[~known].any()


def test_a_joint_depth_map_has_one_known_cell():
    maps, known = joint_depth_maps(*forearm(), SHAPE)
    assert known.nonzero().tolist() == [[0, LEFT_ELBOW, 20, 10], [0, LEFT_WRIST, 20, 30]]
    assert maps[known].tolist() == pytest.approx([0.1, -0.3])


def test_decoding_a_target_heatmap_gives_its_keypoint_and_none_beyond_the_crop():
    keypoints = torch.rand(1, 23, 2, generator=torch.Generator().manual_seed(0)) * 80 + 8
    keypoints[0, RIGHT_HEEL] = -50
    heatmaps = heatmap_targets(to_cells(keypoints), (40, 24))[0].log().numpy()
    found, confidence = decode_heatmaps(heatmaps, np.pad(keypoints[0] / 80, ((0, 0), (0, 1))))
    np.testing.assert_allclose(found[:RIGHT_HEEL], keypoints[0, :RIGHT_HEEL], atol=0.1)
    assert confidence[RIGHT_HEEL] < 0.04
    assert confidence[:RIGHT_HEEL].min() > 0.95


def test_a_foot_stays_on_its_own_leg_though_its_heatmap_prefers_the_other():
    lifted = walk(9)[8][:, [1, 2, 0]] * [1, -1, 1]  # in mid-stride, from the side
    keypoints = torch.tensor(75 * (lifted[:, :2] - lifted[:, :2].mean(0)) + [48, 80])[None]
    heatmaps = heatmap_targets(to_cells(keypoints), (40, 24))[0].numpy()
    heatmaps[LEFT_BIG_TOE] = 0.35 * heatmaps[LEFT_BIG_TOE] + 0.65 * heatmaps[RIGHT_BIG_TOE]
    found, confidence = decode_heatmaps(np.log(heatmaps), lifted)
    assert found[LEFT_BIG_TOE] == pytest.approx(keypoints[0, LEFT_BIG_TOE], abs=0.3)
    assert confidence[LEFT_BIG_TOE] < 0.5


def test_legs_part_though_both_heatmaps_and_the_lifted_pose_favour_one():
    pose = walk(9)[8][:, [1, 2, 0]] * [1, -1, 1]
    keypoints = torch.tensor(75 * (pose[:, :2] - pose[:, :2].mean(0)) + [48, 80])[None]
    heatmaps = heatmap_targets(to_cells(keypoints), (40, 24))[0].numpy()
    left = [LEFT_KNEE, LEFT_ANKLE, *LEFT_FOOT]
    heatmaps[left] = 0.4 * heatmaps[left] + 0.6 * heatmaps[MIRROR[left]]
    pose[left] = 0.4 * pose[left] + 0.6 * pose[MIRROR[left]]
    found, _ = decode_heatmaps(np.log(heatmaps), pose)
    assert found[ANKLES] == pytest.approx(keypoints[0, ANKLES].numpy(), abs=0.5)


@pytest.mark.parametrize("in_3d", [True, False])
def test_only_3d_labels_supervise_depths_and_only_on_the_limbs(in_3d):
    torch.manual_seed(0)
    outputs = [
        torch.randn(1, *s, requires_grad=True) for s in ((23, *SHAPE), (25, *SHAPE), (23, 3))
    ]
    keypoints = torch.rand(1, 1, 23, 2) * 150
    joints = torch.randn(1, 1, 23, 3) * (1 if in_3d else torch.nan)
    limb_loss(LIMB_PRESETS["default"], *outputs, keypoints, None, joints, None).backward()
    heatmaps, maps, lifted = (output.grad != 0 for output in outputs)
    _, on_limbs = limb_depth_maps(to_cells(keypoints[:, 0]), joints[:, 0, :, 2], SHAPE)
    assert heatmaps.any()
    assert lifted.any() == on_limbs.any() == in_3d
    assert torch.equal(maps[:, : len(LIMBS)], on_limbs)
    assert not maps[:, len(LIMBS) :].any()


def test_the_backbones_loss_is_zero_at_the_truth_and_spares_unlabelled_people():
    preset = BACKBONE_PRESETS["paper"]
    keypoints = torch.full((1, 2, 23, 2), torch.nan)
    keypoints[0, 0] = torch.tensor([41.5, 81.5])  # cell (10, 20)
    boxes = torch.tensor([[[21.5, 41.5, 57.5, 129.5], [140, 0, 190, 100]]])
    y, x = torch.meshgrid(torch.arange(64.0), torch.arange(48.0), indexing="ij")
    heatmaps = (-((x - 10) ** 2 + (y - 20) ** 2) / 18).exp().repeat(1, 24, 1, 1)
    sides = torch.stack([x - 5, y - 10, 14 - x, 32 - y])[None]

    def loss():
        return backbone_targets.backbone_loss(preset, heatmaps, sides, keypoints, boxes).item()

    assert loss() == pytest.approx(0, abs=1e-6)
    heatmaps[..., 10, 40] = 1  # in the second box
    assert loss() == pytest.approx(0, abs=1e-6)
    heatmaps[..., 50, 40] = 1
    assert loss() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("focal", [300.0, 1200.0])
def test_the_depth_estimator_gives_depth_over_the_focal_length(focal):
    keypoints, joints = torch.full((1, 1, 23, 2), 40.0), torch.full((1, 1, 23, 3), 0.01 * focal)
    spans, matrix = torch.full((1, *SHAPE), 0.01), focal * torch.eye(3)[None]
    assert backbone_targets.estimator_loss(spans, keypoints, None, joints, matrix) < 1e-6
    loss = backbone_targets.estimator_loss(1.1 * spans, keypoints, None, joints, matrix)
    assert loss == pytest.approx(np.log(1.1), abs=1e-5)
