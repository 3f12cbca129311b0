// A jointed figure that is built from a pose's keypoints alone, so that any result has one.

import { THREE } from "three";

const { Color, Matrix4, Vector2, Vector3 } = THREE;
const MOST_PARTS = 40;
const ADULT_TRUNK_M = 0.5;
const UNSEEN = new Color("#c3c9d1");
// A shape makes its geometry with so many sides.
const BALL = (sides) => new THREE.SphereGeometry(1, sides, 0.75 * sides);
// Radius against length, from the end that is nearer the trunk. Like the ball, it spans -1 to 1.
const PROFILE = [
  [0, 0],
  [0.6, 0.02],
  [0.9, 0.1],
  [1, 0.3],
  [0.84, 0.62],
  [0.62, 0.92],
  [0, 1],
];
const OUTLINE = new THREE.SplineCurve(PROFILE.map(([r, at]) => new Vector2(r, 2 * at - 1)));
const LIMB = (sides) => new THREE.LatheGeometry(OUTLINE.getPoints(0.75 * sides), sides);
const [SKIN_SIDES, SHADOW_SIDES] = [16, 8]; // few, for machines that render in software
const SKIN = new THREE.MeshPhongMaterial({ shininess: 25, specular: 0x222222 });
const SHADOW = new THREE.MeshBasicMaterial({ color: "#d3d9e1" });
const ONTO_FLOOR = new Matrix4().set(1, 0, 0.25, 0, 0, 1, 0.3, 0, 0, 0, 1e-4, 0.002, 0, 0, 0, 1);

const between = (a, b, share = 0.5) => a.clone().lerp(b, share);
const from = (a, b) => b.clone().sub(a);

export class Mannequin extends THREE.Group {
  #meshes = new Map([BALL, LIMB].map((shape) => [shape, this.#meshAndShadow(shape)]));

  #meshAndShadow(shape) {
    const pair = [
      new THREE.InstancedMesh(shape(SKIN_SIDES), SKIN, MOST_PARTS),
      new THREE.InstancedMesh(shape(SHADOW_SIDES), SHADOW, MOST_PARTS),
    ];
    Object.assign(pair[1], { instanceMatrix: pair[0].instanceMatrix, matrixAutoUpdate: false });
    pair[1].matrix.copy(ONTO_FLOOR);
    for (const mesh of pair) this.add(Object.assign(mesh, { frustumCulled: false }));
    return pair;
  }

  /** `colours` has those of the trunk, left and right. A limb that no camera saw is grey. */
  show(pose, colours, isMeasured) {
    const joints = {};
    for (const [name, point] of Object.entries(pose)) joints[name] = point && new Vector3(...point);
    for (const [mesh] of this.#meshes.values()) mesh.count = 0;
    const { left_hip, right_hip, left_shoulder, right_shoulder } = joints;
    if (left_hip && right_hip && left_shoulder && right_shoulder) {
      const hips = between(left_hip, right_hip);
      const neck = between(left_shoulder, right_shoulder);
      this.size = hips.distanceTo(neck) / ADULT_TRUNK_M;
      this.#trunk(joints, hips, neck, colours.trunk);
      for (const side of ["left", "right"]) {
        const tint = (name) => (isMeasured(`${side}_${name}`) ? colours[side] : UNSEEN);
        this.#limbs((name) => joints[`${side}_${name}`], from(right_hip, left_hip), tint);
      }
    }
    for (const [mesh, shadow] of this.#meshes.values()) {
      shadow.count = mesh.count;
      mesh.instanceMatrix.needsUpdate = true;
      if (mesh.instanceColor) mesh.instanceColor.needsUpdate = true;
    }
  }

  #trunk(joints, hips, neck, tint) {
    const spine = (share) => between(hips, neck, share);
    const hipLine = from(joints.right_hip, joints.left_hip);
    const shoulderLine = from(joints.right_shoulder, joints.left_shoulder);
    this.#part(BALL, spine(-0.16), spine(0.32), 0.145, 0.105, hipLine, tint);
    this.#part(BALL, spine(0.05), spine(0.68), 0.112, 0.082, between(hipLine, shoulderLine), tint);
    this.#part(LIMB, spine(1.1), spine(0.3), 0.158, 0.112, shoulderLine, tint);
    const { nose, left_ear, right_ear } = joints;
    const ears = left_ear && right_ear && between(left_ear, right_ear);
    const centre = ears ?? spine(1.42);
    const earLine = ears ? from(right_ear, left_ear) : shoulderLine;
    const face = ears && nose ? from(ears, nose) : shoulderLine.clone().cross(from(hips, neck));
    const up = face
      .clone()
      .cross(earLine)
      .setLength(0.115 * this.size);
    const skull = centre.clone().addScaledVector(face.normalize(), 0.012);
    this.#part(LIMB, neck, centre, 0.05, 0.05, shoulderLine, tint);
    this.#part(BALL, from(up, skull), skull.clone().add(up), 0.078, 0.095, earLine, tint);
    this.#ball(skull.addScaledVector(face, 0.088 * this.size), 0.017, tint);
  }

  #limbs(joint, lateral, tint) {
    for (const [near, far, radius] of [
      ["shoulder", "elbow", 0.046],
      ["elbow", "wrist", 0.038],
      ["hip", "knee", 0.076],
      ["knee", "ankle", 0.054],
    ]) {
      this.#ball(joint(near), 0.88 * radius + 0.008 * (near === "shoulder"), tint(near));
      this.#part(LIMB, joint(near), joint(far), radius, radius, lateral, tint(far));
    }
    const [elbow, wrist, ankle, heel, big, small] = [
      "elbow",
      "wrist",
      "ankle",
      "heel",
      "big_toe",
      "small_toe",
    ].map(joint);
    if (elbow && wrist) {
      const [base, tip] = [0.95, 1.6].map((share) => between(elbow, wrist, share));
      this.#part(BALL, base, tip, 0.022, 0.038, lateral, tint("wrist"));
    }
    this.#ball(ankle, 0.035, tint("ankle"));
    if (ankle && heel && big) {
      const [back, toes] = [between(heel, ankle, 0.2), between(big, small ?? big, 0.3)];
      const ends = [-0.1, 1.1].map((share) => between(back, toes, share));
      this.#part(
        LIMB,
        ...ends,
        0.044,
        0.04,
        from(back, toes).cross(from(heel, ankle)),
        tint("ankle"),
      );
    }
  }

  #ball(centre, radius, tint) {
    const scale = new Vector3().setScalar(radius * this.size);
    if (centre) this.#place(BALL, new Matrix4().scale(scale).setPosition(centre), tint);
  }

  // From `start` to `end`, with an adult's half width along `lateral` and half depth across it.
  #part(shape, start, end, width, depth, lateral, tint) {
    if (!start || !end) return;
    const along = from(start, end).multiplyScalar(0.5);
    const deep = lateral
      .clone()
      .cross(along)
      .setLength(depth * this.size);
    const wide = along
      .clone()
      .cross(deep)
      .setLength(width * this.size);
    const matrix = new Matrix4().makeBasis(wide, along, deep).setPosition(between(start, end));
    this.#place(shape, matrix, tint);
  }

  #place(shape, matrix, tint) {
    const [mesh] = this.#meshes.get(shape);
    mesh.setMatrixAt(mesh.count, matrix);
    mesh.setColorAt(mesh.count++, tint);
  }
}
