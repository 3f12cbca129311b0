// What the screens share.

import { byId, el, fill } from "kinevox/dom.js";

const TOAST_MS = 4000;
let toastTimer;

export const takeAddress = (path) => `?${new URLSearchParams({ take: path })}`;
export const resultAddress = (path) => `?${new URLSearchParams({ result: path })}`;

export function reveal(screen, title = "") {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== screen;
  byId("title").textContent = title;
  document.title = title ? `${title} · kinevox` : "kinevox";
}

/** A passing message. An error stays for as long as it takes to read. */
export function toast(text, kind = "notice") {
  clearTimeout(toastTimer);
  fill(byId("toast"), el(`p.message.${kind}`, text));
  toastTimer = setTimeout(() => fill(byId("toast")), Math.max(TOAST_MS, 80 * text.length));
}

export const complain = (error) => toast(error.message, "error");

export const warning = (text) => el("p.message.warning", `Warning: ${text}`);

export const refusal = (text) => el("p.message.error", { role: "alert" }, `Error: ${text}`);

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Calls `refresh` again and again, for as long as it says that there is more to come. */
export async function poll(refresh, milliseconds) {
  do await pause(milliseconds);
  while (await refresh());
}
