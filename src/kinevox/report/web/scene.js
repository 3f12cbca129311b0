// The 3D view, which follows the chosen person. It draws only when something has changed.

import { OrbitControls, THREE } from "three";
import { button, colour, el, fill, onResize } from "kinevox/dom.js";
import { Mannequin } from "kinevox/mannequin.js";

const { Color, Vector3 } = THREE;
const BACKGROUND = "#eef1f5";
const EYE_HEIGHT_M = 0.9;
const STANDING_M = 1.15; // the view rises with a body whose middle is higher than this
const DISTANCE_M = 4.6;
const FLOOR_M = 14; // from the middle to each edge
const CLICK_PX = 4; // a pointer that moves further is dragging
const REACH_PX = 40; // from a joint, within which a click chooses its person

export function showScene(element, player) {
  let renderer;
  try {
    renderer = new THREE.WebGLRenderer({ antialias: true, preserveDrawingBuffer: true });
  } catch {
    fill(element, el("p.empty", "The 3D view needs WebGL, which this browser has switched off."));
    return;
  }
  const canvas = Object.assign(renderer.domElement, { role: "img", ariaLabel: "The people in 3D" });
  const camera = new THREE.PerspectiveCamera(30, 1, 0.1, 100);
  camera.up.set(0, 0, 1);
  const controls = new OrbitControls(camera, canvas);
  Object.assign(controls, { minDistance: 1, maxDistance: 16, maxPolarAngle: Math.PI / 2 });
  controls.target.z = EYE_HEIGHT_M;
  const { scene, floor } = stage(camera);
  const ring = new THREE.Mesh(
    new THREE.RingGeometry(0.43, 0.45, 48),
    new THREE.MeshBasicMaterial(),
  );
  scene.add(ring);
  const mannequins = [];
  const followed = new Vector3();
  const caption = el("span.caption");
  let shown = []; // each person's track and pose
  let dirty = false;

  function draw() {
    dirty = false;
    floor.position.set(Math.round(controls.target.x), Math.round(controls.target.y), 0);
    renderer.render(scene, camera);
  }

  function follow() {
    const { motion, chosen } = player;
    if (player.row === null && shown.length) return;
    const row = player.row ?? chosen?.start;
    const centre = new Vector3(...(chosen ? motion.centre(row) : []));
    const shift = centre.setZ(Math.max(centre.z - STANDING_M, 0)).sub(followed);
    for (const point of [followed, camera.position, controls.target]) point.add(shift);
  }

  function pose() {
    const { motion, chosen, row } = player;
    follow();
    const rows = motion.tracks.map((track) => [track, motion.row(track, player.place)]);
    shown = rows
      .filter(([, own]) => own !== null)
      .map(([track, own], index) => {
        if (!mannequins[index]) scene.add((mannequins[index] = new Mannequin()));
        const joints = motion.pose(own);
        mannequins[index].show(joints, tints(track, chosen), (name) =>
          motion.isMeasured(own, name),
        );
        return [track, joints];
      });
    mannequins.forEach((mannequin, index) => (mannequin.visible = index < shown.length));
    ring.visible = row !== null;
    ring.position.copy(followed).setZ(0.004);
    if (chosen) ring.material.color.set(chosen.colour);
    const sigma = row !== null && motion.sigma(row);
    const remark =
      row === null ? " is not in this frame" : sigma ? ` · expected error ${sigma} mm` : "";
    caption.textContent = chosen ? chosen.name + remark : "Nobody is in this result";
    draw();
  }

  /** From a heading in radians, and so many radians above the level. */
  function look(heading, elevation = 0.2) {
    controls.target.copy(followed).setZ(followed.z + EYE_HEIGHT_M);
    const level = Math.cos(elevation);
    const away = new Vector3(
      level * Math.cos(heading),
      level * Math.sin(heading),
      Math.sin(elevation),
    );
    camera.position.copy(controls.target).addScaledVector(away, DISTANCE_M);
    controls.update();
  }

  const asFilmed = () => Math.atan2(-player.motion.gaze[1], -player.motion.gaze[0]);

  function facing() {
    const { left_hip: left, right_hip: right } =
      player.row === null ? {} : player.motion.pose(player.row);
    return left && right ? Math.atan2(right[0] - left[0], left[1] - right[1]) : asFilmed();
  }

  function chooseAt({ offsetX, offsetY }) {
    const onScreen = (point) => {
      const { x, y, z } = new Vector3(...point).project(camera);
      return z < 1 ? [((1 + x) * canvas.clientWidth) / 2, ((1 - y) * canvas.clientHeight) / 2] : [];
    };
    const people = shown.map(([track, joints]) => [
      track,
      Object.values(joints).filter(Boolean).map(onScreen),
    ]);
    chooseNearest(player, people, offsetX, offsetY);
  }

  const views = {
    Camera: () => look(asFilmed()),
    Front: () => look(facing(), 0.08),
    Side: () => look(facing() - Math.PI / 2, 0.08),
    Top: () => look(facing() + Math.PI, 1.5),
  };
  const buttons = Object.entries(views).map(([name, view]) => button(name, view));
  fill(
    element,
    canvas,
    caption,
    el(".segments", { role: "group", ariaLabel: "Viewpoint" }, buttons),
  );

  let pressed = null;
  canvas.addEventListener("pointerdown", (event) => (pressed = event));
  canvas.addEventListener("pointerup", (event) => {
    if (Math.hypot(event.x - pressed?.x, event.y - pressed?.y) < CLICK_PX) chooseAt(event);
  });
  controls.addEventListener("change", () => {
    if (!dirty) requestAnimationFrame(() => dirty && draw());
    dirty = true;
  });
  onResize(element, () => {
    renderer.setPixelRatio(devicePixelRatio);
    renderer.setSize(element.clientWidth, element.clientHeight, false);
    camera.aspect = element.clientWidth / element.clientHeight;
    camera.updateProjectionMatrix();
    draw();
  });
  player.on("move", pose);
  look(asFilmed() + 0.45);
}

/** Chooses whoever has a joint near a point. Each of `people` is a track and its [x, y]s. */
export function chooseNearest(player, people, x, y) {
  let [nearest, least] = [player.chosen, REACH_PX];
  for (const [track, points] of people) {
    for (const point of points) {
      const distance = Math.hypot(point[0] - x, point[1] - y);
      if (distance < least) [nearest, least] = [track, distance];
    }
  }
  player.choose(nearest);
}

function stage(camera) {
  const scene = new THREE.Scene();
  scene.background = new Color(BACKGROUND);
  scene.fog = new THREE.Fog(BACKGROUND, 6, 22);
  const floor = grid();
  const sky = new THREE.HemisphereLight("white", "#98a0ac", 2);
  sky.position.set(0, 0, 1);
  const lamp = new THREE.DirectionalLight("white", 1.5);
  lamp.position.set(-1, 1.5, 1);
  camera.add(lamp, lamp.target);
  return { scene: scene.add(floor, sky, camera), floor };
}

// Squares of a metre. Each edge is a line of its own, as some renderers drop a line that passes
// behind the camera.
function grid() {
  const ends = [];
  for (let x = -FLOOR_M; x < FLOOR_M; x++) {
    for (let y = -FLOOR_M; y <= FLOOR_M; y++) ends.push(x, y, 0, x + 1, y, 0, y, x, 0, y, x + 1, 0);
  }
  const geometry = new THREE.BufferGeometry();
  geometry.setAttribute("position", new THREE.Float32BufferAttribute(ends, 3));
  return new THREE.LineSegments(geometry, new THREE.LineBasicMaterial({ color: "#c9d0da" }));
}

// The chosen person's sides have the colours of the curves.
function tints(track, chosen) {
  const paler = (name, share) => new Color(name).lerp(new Color("white"), share);
  if (track === chosen) {
    return {
      trunk: new Color("#f1f2f4"),
      left: paler(colour("left"), 0.05),
      right: paler(colour("right"), 0.07),
    };
  }
  const own = paler(track.colour, 0.45);
  return { trunk: own, left: own, right: own };
}
