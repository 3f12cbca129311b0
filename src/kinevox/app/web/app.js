// Shows the screen that the address asks for: a take, a result, or the library.

import { byId, fill } from "kinevox/dom.js";
import { reveal } from "kinevox/screens.js";

const query = new URLSearchParams(location.search);

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector("header button").onclick = () => dialog.close();
}
// A file that misses the library would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());

try {
  if (query.has("result"))
    await (await import("kinevox/review.js")).showReview(query.get("result"));
  else if (query.has("take")) await (await import("kinevox/take.js")).showTake(query.get("take"));
  else await (await import("kinevox/library.js")).showLibrary();
} catch (error) {
  fill(byId("failure-text"), error.message);
  reveal("failure");
}
