"""Fingers in the preview and the viewer."""

from dataclasses import replace

import numpy as np
from fingers import with_hands
from rerun.chunk import RrdReader
from results import dancer, result_with

from kinevox import Frame
from kinevox.core.hand import HAND_BONES
from kinevox.display.preview import preview_images
from kinevox.display.rrd import write_rrd

RESULT = with_hands(result_with([dancer(1)]))
RESULT.hands[:, 0] = np.nan


def test_the_preview_draws_the_hand_that_is_seen_where_it_is():
    [(_, image)], [(_, bare)] = (
        preview_images(result, [Frame(0, 0)]) for result in (RESULT, replace(RESULT, hands=None))
    )
    camera, height = RESULT.metadata.rig.cameras[0], len(image)
    scale = height / camera.size[1]
    drawn = np.argwhere((image != bare).any(-1)[:, : int(scale * camera.size[0])])[:, ::-1]
    points = scale * camera.project(RESULT.hands[0, 1].astype(float))
    assert np.allclose([drawn.min(0), drawn.max(0)], [points.min(0), points.max(0)], atol=3)
    assert (image != bare)[:, -height:].any()


def test_the_viewer_has_its_bones_after_the_bodys(tmp_path):
    write_rrd(RESULT, [], tmp_path / "a.rrd", lambda _: None)
    [bones] = [
        chunk.to_record_batch()
        for chunk in RrdReader(tmp_path / "a.rrd").stream()
        if chunk.entity_path == "/world/people/bones"
    ]
    lines, radii = (bones[f"LineStrips3D:{key}"][0].as_py() for key in ("strips", "radii"))
    hand = RESULT.metadata.rig.upright_points(RESULT.hands[0, 1])
    assert np.allclose(lines[-len(HAND_BONES) :], hand[HAND_BONES], atol=1e-5)
    assert radii[-1] < radii[0]
