// The first screen: the folder's takes and results, and a place to drop videos.

import { byId, counted, el, fill } from "kinevox/dom.js";
import { complain, poll, resultAddress, reveal, takeAddress } from "kinevox/screens.js";
import { get } from "kinevox/server.js";
import { acceptUploads } from "kinevox/upload.js";

const STATES = {
  new: "Not run",
  queued: "Waiting",
  running: "Running",
  stopped: "Stopped",
  failed: "Failed",
  done: "Ready",
  link: "Left out",
};

export async function showLibrary() {
  const { folder, limitGb, items } = await get("takes");
  byId("folder").textContent = `Takes in ${folder}`;
  byId("limit").textContent =
    `They are copied into the folder, and stay on this machine. Up to ${limitGb} GB at a time.`;
  const rows = items.map((item) => row(item, folder));
  fill(
    byId("takes"),
    rows.length
      ? rows
      : el("li.empty", "There are no takes here yet. Drop a video to make the first."),
  );
  acceptUploads();
  reveal("library");
  items.forEach((item, index) => isActive(item.run) && follow(item, rows[index], folder));
}

const isActive = (run) => ["queued", "running"].includes(run.state);

function follow(item, element, folder) {
  poll(async () => {
    item.run = await get("status", item.path);
    const fresh = row(item, folder).firstChild;
    fill(element.firstChild, ...fresh.children).href = fresh.href; // the link keeps the focus
    return isActive(item.run);
  }, 1000).catch(complain);
}

function row({ path, kind, cameras, run }, folder) {
  const state = { result: "done", link: "link" }[kind] ?? run.state;
  const about = {
    videos: counted(cameras, "camera"),
    keypoints: `Keypoints of ${counted(cameras, "camera")}`,
    sightings: "Saved sightings",
    result: "Result",
    link: "A link to outside the folder",
  }[kind];
  const percent =
    state === "running" && run.total ? ` ${Math.floor((100 * run.done) / run.total)}%` : "";
  const href = state === "done" ? resultAddress(run.result ?? path) : takeAddress(path);
  const cells = [
    el("strong", path === "." ? folder : path),
    el("span.muted", about),
    el(`span.state.is-${state}`, STATES[state] + percent),
  ];
  return el("li", kind === "link" ? el("div", cells) : el("a", { href }, cells));
}
