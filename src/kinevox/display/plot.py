"""The plot of joint angles: a panel for each angle, with both sides of each person in it."""

import logging
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from kinevox.core.arrays import Floats, Ints
from kinevox.core.colours import track_colour
from kinevox.core.result import Result
from kinevox.formats.exports.angles import angles_of_joints, signed_angles
from kinevox.formats.exports.people import clock_of
from kinevox.formats.exports.selection import tracks_by_presence
from kinevox.storage.signature import BLANK, signing

_COLUMNS = 5
# Fixed, as is each title's height. Measuring every label to lay them out takes longer than drawing.
_GRID = {"left": 0.045, "right": 0.99, "bottom": 0.045, "top": 0.975, "wspace": 0.18, "hspace": 0.2}
_MAX_PEOPLE = 6  # any more are a tangle
_STYLES = {"left": "--", "right": "-"}
_COLOUR_SCALE = 0.8 / 255  # the tracks' colours are made for a dark background

_log = logging.getLogger(__name__)


def write_angle_plot(result: Result, path: Path) -> None:
    """Write it in the format that the extension names."""
    metadata = {"Creator": BLANK} if path.suffix.lower() in (".svg", ".pdf") else None
    with signing(path) as temporary:
        angle_plot(result).savefig(temporary, dpi=110, metadata=metadata)


def angle_plot(result: Result) -> Figure:
    """Against time, or against frames if the rate is only assumed. Lines break at gaps."""
    tracks, ticks = tracks_by_presence(result), clock_of(result).ticks
    if len(tracks) > _MAX_PEOPLE:
        _log.info("The plot has the %d longest tracks. Choose another with --track.", _MAX_PEOPLE)
    angles = angles_of_joints(result) | signed_angles(result)
    assumed = result.metadata.fps_assumed
    times = result.frame.astype(float) if assumed else result.time
    titles = dict.fromkeys(_parts(name)[1] for name in angles)
    figure, count = Figure((20, 15)), len(titles) // _COLUMNS + 1
    *axes, key = figure.subplots(count, _COLUMNS, sharex=True, gridspec_kw=_GRID).flat
    panels = dict(zip(titles, axes, strict=False))
    legend = [Line2D([], [], color="grey", ls=style, label=side) for side, style in _STYLES.items()]
    for track in sorted(tracks[:_MAX_PEOPLE]):
        colour, rows = _COLOUR_SCALE * np.array(track_colour(track)), result.track == track
        legend.append(Line2D([], [], color=colour, label=f"track {track}"))
        for name, degrees in angles.items():
            style, title = _parts(name)
            _draw(panels[title], times[rows], degrees[rows], ticks[rows], colour, style)
    for title, panel in panels.items():
        panel.set_title(title, y=1)
        panel.grid(alpha=0.3)
        if not np.isfinite(panel.dataLim.y0):
            panel.text(0.5, 0.5, "No camera saw its joints", ha="center", transform=panel.transAxes)
    for spare in [*axes[len(panels) :], key]:
        spare.axis("off")
    key.legend(handles=legend, loc="center", frameon=False)
    figure.supxlabel("Frame" if assumed else "Time (s)")
    figure.supylabel("Degrees", x=0.005)
    return figure


def _parts(name: str) -> tuple[str, str]:
    """An angle's style of line, and its panel's title."""
    side, _, rest = name.partition("_")
    title = (rest if side in _STYLES else name).replace("_", " ").capitalize()
    return _STYLES.get(side, "-"), title.replace(" isb", " (ISB)")


def _draw(
    panel: Axes, times: Floats, degrees: Floats, ticks: Ints, colour: Floats, style: str
) -> None:
    breaks = np.flatnonzero(np.diff(ticks) > 1) + 1
    panel.plot(*np.insert([times, degrees], breaks, np.nan, axis=1), style, color=colour, lw=1.2)
    # A frame with no neighbour, such as a photo, makes no line.
    alone = ~np.isin(ticks - 1, ticks) & ~np.isin(ticks + 1, ticks)
    fill = "full" if style == "-" else "none"
    panel.plot(times[alone], degrees[alone], "o", color=colour, fillstyle=fill)
