// The play button, the time and the speed, and their keys.

import { button, el, fill } from "kinevox/dom.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2];

/** Binds keys everywhere but in dialogs and in the controls that use them. */
export function bindKeys(actions) {
  addEventListener("keydown", (event) => {
    const chord = event.ctrlKey || event.metaKey ? "Ctrl+" : "";
    const action = actions[chord + (event.key.length > 1 ? event.key : event.key.toLowerCase())];
    const owners = `dialog, select, input:not([type=range])${event.key === " " ? ", button, summary" : ""}`;
    if (!action || event.altKey || event.defaultPrevented || event.target.closest(owners)) return;
    event.preventDefault();
    action(event);
  });
}

export function showTransport(element, player) {
  const play = button("", () => player.play(), { className: "play" });
  const now = el("strong");
  const end = el("span.muted");
  const speed = el(
    "select",
    { ariaLabel: "Speed", onchange: () => (player.speed = Number(speed.value)) },
    SPEEDS.map((each) => el("option", { value: each, selected: each === 1 }, `${each}×`)),
  );
  fill(element, play, el("span.time", now, end), speed);

  player.on("move", () => {
    const { motion } = player;
    play.ariaLabel = play.title = player.playing ? "Pause" : "Play";
    now.textContent = motion.when(player.frame);
    now.title = `Frame ${player.frame}`;
    end.textContent = ` / ${motion.when(motion.lastFrame)}`;
  });

  // A control that the pointer used gives up the focus, so that Space plays and does not repeat it.
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true));
  addEventListener("keydown", () => (pointing = false));
  addEventListener("click", ({ target }) => pointing && target.closest("main button")?.blur());
  speed.addEventListener("change", () => pointing && speed.blur());

  const step = (direction) => (event) => {
    const second = Math.ceil(player.motion.fps / player.motion.step);
    player.seek(player.place + direction * (event.shiftKey ? second : 1));
  };
  const nextPerson = () => {
    const { tracks } = player.motion;
    player.choose(tracks[(tracks.indexOf(player.chosen) + 1) % tracks.length] ?? null);
  };
  bindKeys({
    " ": () => player.play(),
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    Home: () => player.seek(0),
    End: () => player.seek(player.motion.last),
    n: nextPerson,
  });
}
