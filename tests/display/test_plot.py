import numpy as np
from results import away, result_of, without
from studio import walk

from kinevox import save
from kinevox.core.skeleton import FEET
from kinevox.display.plot import angle_plot


def test_lines_break_at_gaps_and_a_lone_frame_is_a_dot():
    figure = angle_plot(result_of([without(away(walk(8), [3, 4, 6]), FEET)]))
    panels = {panel.get_title(): panel for panel in figure.axes}
    line, dots = panels["Knee flexion"].lines[:2]
    np.testing.assert_allclose(30 * line.get_xdata(), [0, 1, 2, np.nan, 5, np.nan, 7])
    np.testing.assert_allclose(30 * dots.get_xdata(), [5, 7])
    np.testing.assert_allclose(dots.get_ydata(), np.degrees(0.2), atol=0.01)
    unseen = [title for title, panel in panels.items() if panel.texts]
    signed = [f"Ankle {motion} (ISB)" for motion in ("dorsiflexion", "inversion", "rotation")]
    assert unseen == ["Ankle dorsiflexion", *signed]
    knee = panels["Knee flexion (ISB)"].lines[1].get_ydata()
    np.testing.assert_allclose(knee, np.degrees(0.2), atol=3)


def test_an_assumed_rate_is_plotted_by_frame(tmp_path):
    save(result_of([walk(2)], fps_assumed=True), tmp_path / "a.svg")
    assert "<!-- Frame -->" in (tmp_path / "a.svg").read_text()
