// The dialog of exports. The server lists the formats.

import { button, byId, el, fill } from "kinevox/dom.js";
import { poll, refusal } from "kinevox/screens.js";
import { get, post } from "kinevox/server.js";
import { bindKeys } from "kinevox/transport.js";

export function offerDownloads(player, path) {
  const footer = byId("export");
  let busy = false;

  async function download({ ending, title }) {
    if (busy) return;
    busy = true;
    const progress = el("progress", { ariaLabel: "Export" });
    const stop = button("Stop", () => post("cancel"), { hidden: true });
    fill(footer, el("p.bar", `Writing ${title}…`, progress, stop));
    poll(async () => {
      const share = busy && (await get("exporting").catch(() => null));
      if (share) [progress.value, stop.hidden] = [share, false];
      return progress.isConnected;
    }, 500);
    try {
      const { files, said } = await post("export", path, { ending, track: player.chosen?.id });
      const links = files.map(({ name, address }) =>
        el("a", { href: address, download: name }, name),
      );
      const others = links.slice(1).map((link) => [" It comes with ", link, "."]);
      fill(
        footer,
        el("p", "Downloading ", links[0], ".", others),
        said.map((line) => el("p.muted", line)),
      );
      links[0].click();
    } catch (error) {
      fill(footer, refusal(error.message));
    }
    busy = false;
  }

  function open() {
    const { motion, chosen } = player;
    const crowded = motion.tracks.length > 1;
    const choice = (format) => {
      const only = format.solo && crowded && el("span.state", `${chosen.name} only`);
      const title = el("strong", format.title, el("code", format.ending), only);
      return button([title, el("span.muted", format.use)], () => download(format));
    };
    const groups = Object.entries(Object.groupBy(motion.formats, (format) => format.group));
    fill(
      byId("formats"),
      groups.map(([name, own]) => el("section", el("h3", name), el(".choices", own.map(choice)))),
    );
    const edits = motion.done.length ? "Every file has your edits." : "";
    if (!busy)
      fill(
        footer,
        el("p.muted", edits, crowded && " A format for one person holds whoever is chosen."),
      );
    byId("downloads").showModal();
  }

  byId("download").onclick = open;
  bindKeys({ d: open });
}
