// The footage on the player's clock. An image always comes with the skeletons of its own frame.

import { CameraWall } from "kinevox/cameras.js";
import { colour, el } from "kinevox/dom.js";
import { chooseNearest } from "kinevox/scene.js";
import { get } from "kinevox/server.js";

const LONGEST_LAG_S = 0.2; // beyond which playback waits for the decoder
const RIGHT_ON_FOOTAGE = "#5b9bff"; // the page's own blue is too dark there
const FACE_JOINTS = 5; // which come first
const ABSENT =
  "The footage is not in the app's folder, so the skeletons are on a plain background.";

export function showFootage(element, player, path) {
  const wall = new CameraWall(element);
  let shown = null; // the server's answer
  let asked = null; // the frame of the latest request
  let busy = false;

  /** Each person's track, and their joints in a view of that size. */
  function people(view, [width, height]) {
    const count = shown.pointCount;
    const earlier = shown.tracks.slice(0, view).flat().length;
    const everyone = shown.tracks[view].map((id, person) => {
      const start = 2 * count * (earlier + person);
      const point = (_, joint) => [
        width * shown.points[start + 2 * joint],
        height * shown.points[start + 2 * joint + 1],
      ];
      return [player.motion.track(id), Array.from({ length: count }, point)];
    });
    return everyone.filter(([track]) => track);
  }

  // One request at a time, and then straight to the latest frame, so that a drag never queues.
  async function catchUp() {
    if (busy || asked === player.frame) return;
    busy = true;
    element.ariaBusy = String(!player.playing);
    while (asked !== player.frame) {
      const frame = (asked = player.frame);
      try {
        const answer = await get("frame", path, frame);
        await wall.show(answer, () => (shown = answer));
        if (!answer.found && !element.querySelector(".absent"))
          element.append(el("p.absent", ABSENT));
      } catch (error) {
        wall.fail(error.message);
      }
      element.dataset.frame = frame;
    }
    element.ariaBusy = "false";
    busy = false;
  }

  wall.decorate = (context, view, size) => {
    for (const [track, points] of people(view, size))
      drawSkeleton(context, player, track, points, shown.fingers);
  };
  wall.onClick = (view, { offsetX, offsetY }, size) =>
    chooseNearest(player, people(view, size), offsetX, offsetY);
  player.waits = () =>
    busy && player.frame - element.dataset.frame > LONGEST_LAG_S * player.motion.fps;
  player.on("load", () => (asked = null));
  player.on("choose", () => wall.draw());
  player.on("move", catchUp);
}

function drawSkeleton(context, { motion, chosen }, track, points, fingers) {
  const sides = { left: colour("left"), right: RIGHT_ON_FOOTAGE };
  const pale = `color-mix(in srgb, ${track.colour}, white 55%)`;
  const line = (bone, side, width) => {
    const style = track === chosen ? [sides[side] ?? "white", width] : [pale, 0.6 * width];
    Object.assign(context, {
      lineCap: "round",
      strokeStyle: style[0],
      lineWidth: style[1],
    }).beginPath();
    for (const point of bone) context.lineTo(...points[point]);
    context.stroke();
  };
  for (const bone of motion.bones) {
    const [first, second] = bone.map((joint) => motion.jointNames[joint].split("_")[0]);
    line(bone, first === second && first, bone.every((joint) => joint < FACE_JOINTS) ? 1 : 2.5);
  }
  fingers.forEach((bones, side) =>
    bones.forEach((bone) => line(bone, side ? "right" : "left", 1.2)),
  );
  const top = points.filter(([, y]) => !Number.isNaN(y)).sort((a, b) => a[1] - b[1])[0];
  if (!top) return;
  const [x, y] = [top[0], Math.max(top[1] - 24, 10)];
  context.beginPath();
  context.arc(x, y, 9, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: track.colour, strokeStyle: "white", lineWidth: 1.5 }).fill();
  if (track === chosen) context.stroke();
  Object.assign(context, {
    fillStyle: "white",
    font: `600 11px ${colour("font")}`,
    textAlign: "center",
  });
  context.fillText(track.id, x, y + 4);
}
