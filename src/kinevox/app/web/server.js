// Asks the app's routes.py. A refusal is thrown, with its message.

import { unpack } from "kinevox/unpack.js";

export const GONE =
  "The app does not answer. Start it again with “kinevox app”, and open its new address.";

export const address = (action, path = "", value = {}) =>
  `${action}?${new URLSearchParams({ path, with: JSON.stringify(value) })}`;

async function ask(method, ...question) {
  const response = await fetch(address(...question), { method }).catch(() => null);
  const kind = response?.headers.get("Content-Type");
  if (kind === "application/octet-stream") return unpack(await response.arrayBuffer());
  if (kind !== "application/json") throw new Error(GONE);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const get = (...question) => ask("GET", ...question);
export const post = (...question) => ask("POST", ...question);
