// The report's page.

import { showCurves } from "kinevox/curves.js";
import { byId, el, fill, swatch } from "kinevox/dom.js";
import { showDoubts } from "kinevox/doubts.js";
import { showGait } from "kinevox/gait.js";
import { Motion } from "kinevox/motion.js";
import { Player } from "kinevox/player.js";
import { showScene } from "kinevox/scene.js";
import { showTimeline } from "kinevox/timeline.js";
import { showTransport } from "kinevox/transport.js";
import { unpack } from "kinevox/unpack.js";

const WHOLE_S = 30;

async function load() {
  const { body } = await fetch(import.meta.resolve("data"));
  return unpack(
    await new Response(body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer(),
  );
}

function showFacts(motion) {
  const seconds = (motion.lastFrame - motion.firstFrame + motion.step) / motion.fps;
  const strides = Object.values(motion.gait.people).reduce(
    (sum, own) => sum + own.strides.side.length,
    0,
  );
  const facts = {
    Duration: motion.timed && `${seconds.toFixed(1)} s`,
    Frames: motion.frames.length.toLocaleString("en"),
    Rate: motion.timed && `${Number((motion.fps / motion.step).toFixed(2))} Hz`,
    Cameras: String(motion.cameraCount),
    People: String(motion.tracks.length),
    Strides: strides,
    "Doubtful stretches": String(motion.doubts.length),
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  fill(
    byId("facts"),
    known.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
  fill(
    byId("methods"),
    [motion.methods, ...motion.notes].map((text) => el("p", text)),
  );
}

function showMotion(motion) {
  const player = new Player();
  player.load(motion);
  // It opens on the best-seen pose, which is also the one that is printed.
  const own = motion.confidencePercent.subarray(player.chosen.start, player.chosen.end);
  player.seek(
    motion.places[player.chosen.start + own.indexOf(own.reduce((a, b) => Math.max(a, b)))],
  );
  const showChosen = () => {
    for (const who of document.querySelectorAll(".who"))
      fill(who, swatch(player.chosen), player.chosen.name);
    showGait(byId("gait"), player, motion.gait);
  };
  byId("gait-section").hidden = !Object.keys(motion.gait.people).length;
  showScene(byId("scene"), player);
  showTransport(byId("transport"), player);
  showTimeline(byId("timeline"), player);
  showCurves(byId("curves"), player, WHOLE_S);
  showDoubts(byId("doubts"), player);
  showChosen();
  player.on("choose", showChosen);
}

byId("title").textContent = document.title;
byId("print").onclick = () => print();
// The paper's width is set first, so that every canvas is drawn for it.
addEventListener("beforeprint", () => document.body.classList.add("printing"));
addEventListener("afterprint", () => document.body.classList.remove("printing"));
try {
  const motion = new Motion(await load());
  showFacts(motion);
  byId(motion.tracks.length ? "motion" : "nobody").hidden = false;
  if (motion.tracks.length) showMotion(motion);
} catch (error) {
  fill(
    byId("failure"),
    `This report cannot be shown. It may be damaged, or the browser too old. (${error})`,
  ).hidden = false;
}
