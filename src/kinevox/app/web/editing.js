// The tools that edit a result, and the list of what they have done. The server keeps that list.

import { button, byId, el, fill, swatch } from "kinevox/dom.js";
import { complain, toast } from "kinevox/screens.js";
import { post } from "kinevox/server.js";
import { bindKeys } from "kinevox/transport.js";

/** `reload` gives the player the edited motion. */
export function showEditing(player, path, reload) {
  const screen = byId("review");

  async function change(action, edit, message) {
    if (screen.ariaBusy === "true") return;
    screen.ariaBusy = "true";
    try {
      await post(action, path, edit);
      await reload();
      toast(message);
    } catch (error) {
      complain(error);
    }
    screen.ariaBusy = "false";
  }

  const apply = (edit) => change("edit", edit, `${describe(edit, player.motion)}.`);
  const marked = () =>
    player.stretch ? { start: player.stretch[0], stop: player.stretch[1] + 1 } : {};

  function offerPartners() {
    const { motion, chosen } = player;
    const partners = motion.tracks
      .filter((track) => track !== chosen)
      .map((track) => {
        const span = motion.between(motion.frameOf(track.start), motion.frameOf(track.end - 1));
        return button([el("strong", swatch(track), track.name), el("span.muted", span)], () => {
          byId("joining").close();
          apply({ kind: "join", tracks: [chosen.id, track.id] });
        });
      });
    byId("joining-title").textContent = `Join track ${chosen.id} with…`;
    fill(byId("partners"), partners);
    byId("joining").showModal();
    partners[0].focus();
  }

  const crowded = () => player.motion.tracks.length > 1;
  // By its button's id: each tool's key, whether it can be used now, and what it does.
  const tools = {
    "mark-start": [
      "i",
      () => true,
      () =>
        player.mark(
          player.frame,
          Math.max(player.frame, player.stretch?.[1] ?? player.motion.lastFrame),
        ),
    ],
    "mark-end": [
      "o",
      () => true,
      () =>
        player.mark(
          Math.min(player.frame, player.stretch?.[0] ?? player.motion.firstFrame),
          player.frame,
        ),
    ],
    trim: ["t", () => player.stretch, () => apply({ kind: "trim", ...marked() })],
    keep: ["k", crowded, () => apply({ kind: "keep", tracks: [player.chosen.id] })],
    "drop-track": [
      "Delete",
      () => player.chosen,
      () => apply({ kind: "drop", tracks: [player.chosen.id] }),
    ],
    join: ["j", crowded, offerPartners],
    swap: [
      "s",
      () => player.chosen,
      () => apply({ kind: "swap", tracks: [player.chosen.id], ...marked() }),
    ],
    undo: [
      null,
      () => player.motion.done.length,
      () => change("undo", {}, `Undone: ${describe(player.motion.done.at(-1), player.motion)}.`),
    ],
    redo: [
      null,
      () => player.motion.undone.length,
      () => change("redo", {}, `${describe(player.motion.undone[0], player.motion)}.`),
    ],
  };
  for (const [id, [key, , act]] of Object.entries(tools)) {
    byId(id).onclick = act;
    if (key) bindKeys({ [key]: () => byId(id).click() });
  }
  bindKeys({
    "Ctrl+z": (event) => byId(event.shiftKey ? "redo" : "undo").click(),
    Backspace: () => byId("drop-track").click(),
    Escape: () => player.mark(null),
  });

  function update() {
    const { motion, chosen, stretch } = player;
    for (const [id, [, usable]] of Object.entries(tools)) byId(id).disabled = !usable();
    fill(byId("who"), chosen ? [swatch(chosen), chosen.name] : "Nobody");
    const clear = button("×", () => player.mark(null), {
      className: "link",
      ariaLabel: "Clear the stretch",
      title: "Esc",
    });
    fill(byId("stretch"), stretch ? [motion.between(...stretch), clear] : "Stretch");
    fill(
      byId("edits"),
      motion.done.length
        ? el(
            "ol",
            motion.done.map((edit) => el("li", describe(edit, motion))),
          )
        : el("p.empty", "No edits yet."),
      el(
        "p.muted",
        "Click a person to choose them, and drag along their lane to mark a stretch. Downloads have the edits. The original result and the footage never change.",
      ),
    );
  }

  player.on("load choose mark", update);
  update();
}

function describe({ kind, tracks = [], start = null, stop }, motion) {
  const stretch = start === null ? "" : motion.between(start, stop - 1);
  return {
    keep: `Kept only track ${tracks}`,
    drop: `Dropped track ${tracks}`,
    join: `Joined track ${tracks[1]} to track ${tracks[0]}`,
    swap: `Swapped track ${tracks}'s left and right${stretch && ` from ${stretch}`}`,
    trim: `Trimmed to ${stretch}`,
  }[kind];
}
