// Sends dropped or chosen files as one request, which the browser streams from the disk.

import { byId, counted, fill } from "kinevox/dom.js";
import { takeAddress } from "kinevox/screens.js";
import { address, get, GONE } from "kinevox/server.js";

export function acceptUploads() {
  const input = byId("files");
  byId("pick").onclick = () => input.click();
  input.onchange = () => upload([...input.files]).finally(() => (input.value = ""));
  addEventListener("dragover", () => byId("drop").classList.add("over"));
  addEventListener("dragleave", () => byId("drop").classList.remove("over"));
  addEventListener("drop", ({ dataTransfer }) => {
    byId("drop").classList.remove("over");
    const hasFolder = [...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    if (hasFolder)
      refuse("Drop the videos themselves, and not their folder. Or start the app in that folder.");
    else upload([...dataTransfer.files]);
  });
}

function refuse(message) {
  fill(byId("upload-error"), message).hidden = !message;
}

function showBusy(busy) {
  byId("invitation").hidden = busy;
  byId("uploading").hidden = !busy;
  byId(busy ? "upload-cancel" : "pick").focus();
}

async function upload(files) {
  if (!files.length || !byId("uploading").hidden) return;
  const listed = files.map(({ name, size }) => ({ name, size }));
  byId("upload-title").textContent =
    `Copying ${files.length > 1 ? counted(files.length, "file") : files[0].name}`;
  refuse("");
  showBusy(true);
  try {
    await get("admit", "", listed);
    location.assign(takeAddress(await send(address("upload", "", listed), new Blob(files))));
  } catch (error) {
    refuse(error.message);
  }
  showBusy(false);
}

// Unlike fetch, XMLHttpRequest reports an upload's progress.
function send(url, body) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    const fail = (message) => reject(new Error(message));
    request.upload.onprogress = ({ loaded, total }) =>
      (byId("upload-progress").value = loaded / total);
    request.onload = () =>
      request.status === 200 ? resolve(request.response) : fail(request.response?.error ?? GONE);
    request.onerror = () =>
      fail(
        "The upload broke off, and nothing of it is kept. Check that the app still runs and the files are there, and drop them again.",
      );
    request.onabort = () => fail("");
    byId("upload-cancel").onclick = () => request.abort();
    request.open("POST", url);
    request.send(body);
  });
}
