// The stretches that are not to be trusted, each with a way to go there.

import { button, el, fill, swatch, table, titled } from "kinevox/dom.js";

export function showDoubts(element, player) {
  const { motion } = player;
  const rows = motion.doubts.map(({ track: id, limbs, frames }) => {
    const track = motion.track(id);
    const go = () => {
      player.choose(track);
      player.mark(...frames);
      player.seekFrame(frames[0]);
    };
    return [
      [swatch(track), track.name],
      titled(limbs),
      button(motion.between(...frames), go, { className: "link" }),
    ];
  });
  if (rows.length) {
    const why = el(
      "p.muted",
      "These limbs were hidden or poorly seen, so do not rely on them here.",
    );
    fill(element, why, table(["Who", "What", "When"], rows));
  } else {
    const verdict = motion.tracks.length
      ? "None: no arms or legs were hidden or poorly seen for long."
      : "None.";
    fill(element, el("p", verdict));
  }
}
