// The chosen person's joint angles, on the player's clock.

import { chart, timeLabel, timeSteps } from "kinevox/chart.js";
import { button, colour, el, fill, sidesKey, titled } from "kinevox/dom.js";

const WINDOW_S = 10;
const FIRST = [
  "knee_flexion",
  "hip_flexion",
  "ankle_dorsiflexion",
  "hip_abduction",
  "elbow_flexion",
];

/** A take that lasts over `wholeS` seconds is at first shown a window at a time. */
export function showCurves(element, player, wholeS) {
  const seconds = () => player.motion.span / player.motion.fps;
  let whole = seconds() <= wholeS;
  const choices = [false, true].map((all) =>
    button(all ? "Whole take" : `${WINDOW_S} s`, () => show(all)),
  );
  const zoom = el(".segments", { role: "group", ariaLabel: "Time shown" }, choices);
  const names = player.motion.angleNames.map((name) => name.replace(/^(left|right)_/, ""));
  const grid = el(".charts");
  fill(element, el(".bar", sidesKey(), zoom), grid);
  const panels = [...new Set([...FIRST, ...names.reverse()])].map(
    (name) => new Panel(grid, player, name),
  );

  // Only those in sight follow the window, as a drag can move it in each of the screen's frames.
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      panels.find((panel) => panel.figure === target).visible = isIntersecting;
    }
    update();
  });
  panels.forEach((panel) => watcher.observe(panel.figure));

  function update(everything = false) {
    const { firstFrame, span, fps, unit } = player.motion;
    let [first, last] = [firstFrame, firstFrame + span];
    if (!whole && !everything && seconds() > WINDOW_S) {
      const length = WINDOW_S * fps;
      first = Math.min(first + Math.floor((player.frame - first) / length) * length, last - length);
      last = first + length;
    }
    for (const panel of panels) {
      if (panel.visible || whole || everything) panel.update(first / unit, last / unit);
    }
  }

  function show(all) {
    whole = all;
    zoom.hidden = seconds() <= WINDOW_S;
    choices.forEach((choice, index) => (choice.ariaPressed = String(whole === Boolean(index))));
    update();
  }

  function reload() {
    const rows = player.chosen ? player.motion.rowsWithGaps(player.chosen) : [];
    const times = rows.map((row, at) => {
      const frame =
        row === null ? player.motion.frameOf(rows[at - 1]) + 0.5 : player.motion.frameOf(row);
      return frame / player.motion.unit;
    });
    for (const panel of panels) panel.pending = { rows, times };
    show(whole);
  }

  player.on("load choose", reload);
  player.on("move", update);
  addEventListener("beforeprint", () => update(true));
  addEventListener("afterprint", () => update());
  reload();
}

class Panel {
  visible = false;
  pending = null; // rows and times that are not yet plotted

  constructor(parent, player, name) {
    const sided = !player.motion.angleNames.includes(name);
    const sides = sided ? ["left", "right"] : ["ink"];
    this.player = player;
    this.angles = sides.map((side) => (sided ? `${side}_${name}` : name));
    this.readouts = sides.map((side) => el(`span.${side}`));
    this.unseen = el("p.empty", { hidden: true }, "No camera saw its joints");
    const area = el(".chart", { role: "img", ariaLabel: `${titled(name)} over time` });
    this.figure = parent.appendChild(
      el("figure", el("figcaption", titled(name), this.readouts), area),
    );
    // A frame with no neighbour, such as a photo, makes no line.
    const lone = (plot, index) => {
      const values = plot.data[index];
      const [first, last] = plot.series[0].idxs;
      const alone = (at) =>
        values[at] !== null && (values[at - 1] ?? values[at + 1] ?? null) === null;
      return Array.from({ length: last - first + 1 }, (_, at) => first + at).filter(alone);
    };
    this.plot = chart(area, {
      series: sides.map((side) => ({
        stroke: colour(side),
        width: 1.5,
        points: { show: false, filter: lone },
      })),
      data: [[], ...sides.map(() => [])],
      label: (at, step) => timeLabel(player.motion, at, step),
      increments: timeSteps(player.motion),
      span: () => this.span,
    });
    this.cursor = el(".playhead");
    const { over } = this.plot;
    over.append(this.cursor, this.unseen);
    over.onpointerdown = over.onpointermove = (event) => {
      if (event.buttons === 1)
        player.seekFrame(this.plot.posToVal(event.offsetX, "x") * player.motion.unit);
    };
  }

  update(min, max) {
    const { plot, player } = this;
    const { motion, row } = player;
    if (this.pending || plot.scales.x.min !== min || plot.scales.x.max !== max) {
      plot.batch(() => {
        if (this.pending) this.#plot(this.pending);
        plot.setScale("x", { min, max });
      });
      this.pending = null;
    }
    this.cursor.style.left = `${(100 * (player.frame / motion.unit - min)) / (max - min)}%`;
    this.angles.forEach((angle, side) => {
      const [degrees] = motion.degrees(angle, [row]);
      this.readouts[side].textContent = degrees === null ? "–" : `${Math.round(degrees)}°`;
    });
  }

  // The whole track sets the vertical scale, so that it holds still from window to window.
  #plot({ rows, times }) {
    const { motion } = this.player;
    const series = this.angles.map((angle) => motion.degrees(angle, rows));
    let [low, high] = [Infinity, -Infinity];
    for (const values of series) {
      low = values.reduce((least, value) => Math.min(least, value ?? least), low);
      high = values.reduce((most, value) => Math.max(most, value ?? most), high);
    }
    this.unseen.hidden = low <= high || !rows.length;
    this.span = low <= high ? [low, high] : [null, null];
    this.plot.setData([times, ...series], false);
  }
}
