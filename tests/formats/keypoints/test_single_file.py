import json

import numpy as np
import pytest

from kinevox.core.errors import KinevoxError
from kinevox.formats.keypoints.coco import FORMAT


def test_a_large_shuffled_file_with_nan_in_every_piece_is_read_exactly(tmp_path):
    rng = np.random.default_rng(0)
    people = rng.uniform(0.1, 1, (3000, 2, 17, 3))
    written = np.where(rng.random((3000, 2, 17, 1)) < 0.5, [np.nan, -np.inf, np.inf], people)
    rows = [
        {"image_id": int(frame), "keypoints": written[frame, person].ravel().tolist()}
        for person in range(2)
        for frame in rng.permutation(3000)
    ]
    (tmp_path / "a.json").write_text(json.dumps(rows), encoding="utf-16")

    source = FORMAT.open(tmp_path / "a.json")

    assert list(source.numbers) == list(range(3000))
    found = [source.people(number) for number in source.numbers]
    np.testing.assert_array_equal(found, np.where(np.isfinite(written), people, 0))
    assert source.people(3000) is None


def test_endless_nesting_is_refused(tmp_path):
    (tmp_path / "a.json").write_text("[" * 1_000_000)
    with pytest.raises(KinevoxError, match="nested more than 1000 deep"):
        FORMAT.open(tmp_path / "a.json")
