// The scrubber, above a lane for each track: when it is there, how confident, and where in doubt.

import { timeLabel, timeSteps } from "kinevox/chart.js";
import { button, colour, el, fill, onResize, sharpContext, swatch } from "kinevox/dom.js";

const TICK_SPACING_PX = 70;
const DRAG_PX = 4;

/** With `marks`, a drag along a lane marks a stretch. Otherwise it scrubs. */
export function showTimeline(element, player, { marks = false } = {}) {
  const scrubber = el("input.scrubber", {
    type: "range",
    ariaLabel: "Time",
    oninput: () => player.seekFrame(Number(scrubber.value)),
  });
  const [ticks, lanes, playhead, stretch] = [".ticks", ".lanes", ".playhead", ".stretch"].map(
    (name) => el(name),
  );
  const legend = el(
    "span.legend",
    el("span.confidence", "Confidence"),
    el("span.doubt", "In doubt"),
  );
  const overlay = el(".overlay", stretch, playhead);
  fill(element, el(".tracks", el(".ruler", legend, el("div", ticks, scrubber)), lanes, overlay));

  const share = (frame) => (frame - player.motion.firstFrame) / player.motion.span;
  const percent = (frame) => `${100 * share(frame)}%`;

  function frameAt({ clientX }) {
    const { left, width } = overlay.getBoundingClientRect();
    const { frames, firstFrame, span } = player.motion;
    return frames[player.motion.placeOf(firstFrame + (span * (clientX - left)) / width)];
  }

  function lane(track) {
    const canvas = el("canvas", { ariaHidden: "true" });
    let pressed;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture((pressed = event).pointerId);
      player.choose(track);
      player.seekFrame(frameAt(event));
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      if (marks && Math.abs(event.x - pressed.x) > DRAG_PX)
        player.mark(frameAt(pressed), frameAt(event));
      player.seekFrame(frameAt(event));
    };
    return el(
      ".lane",
      button([swatch(track), track.name], () => player.choose(track)),
      canvas,
    );
  }

  function paint() {
    const { motion } = player;
    const [start, span] = [motion.firstFrame / motion.unit, motion.span / motion.unit];
    const fits = (step) => (step / span) * overlay.clientWidth > TICK_SPACING_PX;
    const step = timeSteps(motion).find(fits) ?? span;
    const labels = [];
    for (let count = Math.ceil(start / step); count * step < start + 0.97 * span; count++) {
      const style = { left: percent(count * step * motion.unit) };
      labels.push(el("span", { style }, timeLabel(motion, count * step, step)));
    }
    fill(ticks, labels);
    motion.tracks.forEach((track, index) =>
      paintLane(lanes.children[index].lastChild, motion, track, share),
    );
  }

  function highlight() {
    player.motion.tracks.forEach((track, index) => {
      lanes.children[index].firstChild.ariaPressed = String(track === player.chosen);
    });
    stretch.hidden = !player.stretch;
    const [start, end] = player.stretch ?? [];
    Object.assign(stretch.style, { left: percent(start), right: `${100 - 100 * share(end)}%` });
  }

  function rebuild() {
    const { tracks, firstFrame, lastFrame, step } = player.motion;
    Object.assign(scrubber, { min: firstFrame, max: lastFrame, step });
    fill(lanes, tracks.map(lane));
    paint();
    highlight();
  }

  player.on("load", rebuild);
  player.on("choose mark", highlight);
  player.on("move", () => {
    scrubber.value = player.frame;
    scrubber.ariaValueText = player.motion.when(player.frame);
    playhead.style.left = percent(player.frame);
  });
  onResize(overlay, paint);
  rebuild();
}

// A column of pixels shows the lowest confidence among its frames, so that no dip is averaged away.
function paintLane(canvas, motion, track, share) {
  const context = sharpContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const frameWidth = width * (share(motion.step) - share(0));
  const lowest = new Array(width).fill(null);
  for (let row = track.start; row < track.end; row++) {
    const start = width * share(motion.frameOf(row) - motion.step / 2);
    for (let x = Math.max(Math.floor(start), 0); x < Math.min(start + frameWidth, width); x++) {
      lowest[x] = Math.min(lowest[x] ?? 100, motion.confidencePercent[row]);
    }
  }
  const [presence, confidence] = [new Path2D(), new Path2D()];
  lowest.forEach((percent, x) => {
    if (percent === null) return;
    presence.rect(x, 0, 1, height);
    confidence.rect(x, height, 1, (-height * percent) / 100);
  });
  context.fillStyle = track.colour;
  context.globalAlpha = 0.16;
  context.fill(presence);
  context.globalAlpha = 0.45;
  context.fill(confidence);
  context.globalAlpha = 1;
  context.fillStyle = colour("doubt");
  for (const { frames } of motion.doubts.filter((doubt) => doubt.track === track.id)) {
    const [start, end] = frames.map((frame) => width * share(frame));
    context.fillRect(start, 0, Math.max(end - start, 2), 6);
  }
}
