// A take's screen: its options, its run's progress, and what the run said.

import { CameraWall } from "kinevox/cameras.js";
import { byId, counted, el, fill } from "kinevox/dom.js";
import { complain, poll, refusal, resultAddress, reveal, warning } from "kinevox/screens.js";
import { get, post } from "kinevox/server.js";

// Each state's heading, and the label of the button that starts a run.
const STATES = {
  new: ["Ready to run", "Run"],
  queued: ["Waiting for another run"],
  running: ["Running"],
  stopped: ["Stopped", "Resume"],
  failed: ["The run failed", "Try again"],
  done: ["Finished", "Run again"],
};

export async function showTake(path) {
  const form = byId("options");
  const wall = new CameraWall(byId("poster"));
  const options = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  let shown = {};

  async function refresh() {
    const run = await get("status", path);
    const changed = ["state", "said"].some((key) => String(run[key]) !== String(shown[key]));
    if (changed) showState(run, run.state !== shown.state);
    showProgress((shown = run));
    return !STATES[run.state][1];
  }

  async function watch() {
    if (await refresh()) poll(refresh, 500).catch(complain);
  }

  async function showPoster() {
    try {
      const { rotate, fps } = options();
      const poster = await get("poster", path, { rotate, fps });
      if (poster.image0) await wall.show(poster);
      else wall.fail("There is no image to show before the run.");
      byId("about").textContent = describe(poster);
    } catch (error) {
      wall.fail(error.message);
    }
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    post("run", path, options()).then(watch, (error) => fill(byId("said"), refusal(error.message)));
  };
  form.elements.rotate.onchange = showPoster;
  byId("stop").onclick = () => post("stop", path).catch(complain);

  const run = await get("status", path);
  for (const [name, value] of Object.entries(run.options ?? {}))
    form.elements[name].value = value ?? "";
  reveal("take", run.title);
  await watch();
  await showPoster();
}

function describe({ cameras, count, fps, calibrated }) {
  const length =
    count &&
    (fps
      ? `${(count / fps).toFixed(1)} s at ${Number(fps.toFixed(2))} fps`
      : `${counted(count, "frame")}, with no frame rate`);
  const calibration = calibrated
    ? "Calibrated"
    : cameras.length > 1
      ? "To be calibrated from the people"
      : "No calibration";
  return [counted(cameras.length, "camera"), length, calibration].filter(Boolean).join(" · ");
}

function showState({ state, said = [], warnings = [], ending, result }, isNew) {
  const [heading, start] = STATES[state];
  byId("state").textContent = heading;
  byId("running").hidden = Boolean(start);
  byId("options").hidden = !start;
  Object.assign(byId("run"), { textContent: start, className: state === "done" ? "" : "primary" });
  Object.assign(byId("open"), { hidden: state !== "done", href: resultAddress(result) });
  fill(
    byId("said"),
    state === "failed" && refusal(ending),
    warnings.map(warning),
    said.map((line) => el("p.muted", line)),
    state === "done" && el("pre", ending),
  );
  if (isNew && start) byId(state === "done" ? "open" : "run").focus();
}

function showProgress({ done, total, passes, seconds_left: left }) {
  const counting = passes && !(total && done >= total);
  if (counting && total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
  const frames = `${passes > 1 ? `Pass ${passes}: frame` : "Frame"} ${done}${total ? ` of ${total}` : ""}`;
  byId("count").textContent = counting
    ? frames
    : passes
      ? "Checking the cameras and fitting the bodies…"
      : "Starting…";
  const time = left < 90 ? `${Math.ceil(left)} s` : `${Math.round(left / 60)} min`;
  byId("left").textContent = counting && left ? `About ${time} left` : "";
}
