// A result's screen: the report's views, with the footage and the tools.

import { showCurves } from "kinevox/curves.js";
import { button, byId, el, fill } from "kinevox/dom.js";
import { showDoubts } from "kinevox/doubts.js";
import { offerDownloads } from "kinevox/downloads.js";
import { showEditing } from "kinevox/editing.js";
import { showFootage } from "kinevox/footage.js";
import { showGait } from "kinevox/gait.js";
import { Motion } from "kinevox/motion.js";
import { Player } from "kinevox/player.js";
import { showScene } from "kinevox/scene.js";
import { complain, reveal, takeAddress, warning } from "kinevox/screens.js";
import { get } from "kinevox/server.js";
import { showTimeline } from "kinevox/timeline.js";
import { bindKeys, showTransport } from "kinevox/transport.js";

const WHOLE_S = 15;
const PANELS = ["angles", "gait", "quality", "edits"];

export async function showReview(path) {
  const player = new Player();
  const reload = async () => player.load(new Motion(await get("motion", path)));
  await reload();
  const { take, tracks } = player.motion;
  reveal("review", path);
  byId("actions").hidden = false;
  Object.assign(byId("again"), { hidden: take === null, href: takeAddress(take) });
  byId("help").onclick = () => byId("keys").showModal();
  bindKeys({ "?": byId("help").onclick });
  showTabs(player, path, tracks.length ? "angles" : "quality");
  showFootage(byId("cameras"), player, path);
  showScene(byId("scene"), player);
  showTransport(byId("transport"), player);
  showTimeline(byId("timeline"), player, { marks: true });
  showCurves(byId("angles"), player, WHOLE_S);
  showEditing(player, path, reload);
  offerDownloads(player, path);
}

function showTabs(player, path, first) {
  const tabs = PANELS.map((id) => button("", () => select(id), { role: "tab" }));
  let gait = null; // a promise, made only once its tab is open

  function select(chosen) {
    PANELS.forEach((id, index) => {
      byId(id).hidden = id !== chosen;
      Object.assign(tabs[index], {
        ariaSelected: String(id === chosen),
        tabIndex: id === chosen ? 0 : -1,
      });
    });
    updateGait();
  }

  function updateGait() {
    if (byId("gait").hidden) return;
    if (!gait) fill(byId("gait"), el("p.empty", "Finding the strides…"));
    const own = (gait ??= get("gait", path));
    own.then((found) => own === gait && showGait(byId("gait"), player, found), complain);
  }

  function update() {
    const { doubts, warnings, done, methods, notes } = player.motion;
    const counts = { quality: doubts.length + warnings.length, edits: done.length };
    PANELS.forEach((id, index) =>
      fill(
        tabs[index],
        byId(id).ariaLabel,
        counts[id] > 0 && el(`span.count.of-${id}`, counts[id]),
      ),
    );
    fill(byId("warnings"), warnings.map(warning));
    fill(
      byId("methods"),
      [methods, ...notes.filter((note) => !warnings.includes(note))].map((text) => el("p", text)),
    );
    showDoubts(byId("doubts"), player);
    gait = null;
  }

  fill(byId("tabs"), tabs).onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
    next.click();
    next.focus();
  };
  player.on("load", update);
  player.on("load choose", updateGait);
  update();
  select(first);
}
