// The chosen person's gait: mean cycles, each measure by side, and the table of strides.

import { chart } from "kinevox/chart.js";
import { button, colour, counted, el, fill, sidesKey, table, titled } from "kinevox/dom.js";

const SIDES = ["left", "right"];
// Each column's name, unit and decimals.
const MEASURES = {
  stride_s: ["Stride time", "s", 2],
  stride_m: ["Stride length", "m", 2],
  step_m: ["Step length", "m", 2],
  step_width_m: ["Step width", "m", 2],
  speed_m_s: ["Speed", "m/s", 2],
  stance_percent: ["Stance", "%", 1],
};

const fixed = (value, decimals) => value?.toFixed(decimals) ?? "–";

/** `gait` is that of contents.py. */
export function showGait(element, player, gait) {
  const own = gait.people[player.chosen?.id];
  const notes = gait.notes.map((note) => el("p.muted", note));
  if (!own) {
    fill(
      element,
      el("p.empty", `${player.chosen?.name ?? "This result"} has no whole stride.`),
      notes,
    );
    return;
  }
  const sides = SIDES.filter((side) => own.sides[side]);
  const areas = gait.angleNames.map((name) =>
    el(".chart", { role: "img", ariaLabel: `${titled(name)} over the gait cycle` }),
  );
  const cycles = gait.angleNames.map((_, angle) =>
    sides.map((side) => own.sides[side].cycles[angle]),
  );
  const known = [...cycles.keys()].filter((angle) =>
    cycles[angle].some(({ mean }) => mean.some(Number.isFinite)),
  );
  const figures = known.map((angle) =>
    el("figure", el("figcaption", `${titled(gait.angleNames[angle])} (ISB)`), areas[angle]),
  );
  const counts = sides
    .map((side) => counted(own.sides[side].count, `${side} stride`))
    .join(" and ");
  fill(
    element,
    el(".bar", sidesKey()),
    el("p.muted", `The mean ± 1 SD of ${counts}, from one foot strike to the next.`),
    el(".charts", figures),
    means(own),
    el("h3", "Strides"),
    el(".scrolls", strides(own.strides, player)),
    notes,
  );
  for (const angle of known) plotCycles(areas[angle], sides, cycles[angle]);
}

function plotCycles(area, sides, cycles) {
  const shifted = ({ mean, sd }, sign) =>
    mean.map((value, at) => (value === null ? null : value + sign * (sd[at] ?? 0)));
  chart(area, {
    data: [
      cycles[0].mean.map((_, at, all) => (100 * at) / (all.length - 1)),
      ...cycles.flatMap((cycle) => [shifted(cycle, 1), shifted(cycle, -1), cycle.mean]),
    ],
    series: sides.flatMap((side) => [
      { width: 0 },
      { width: 0 },
      { stroke: colour(side), width: 2 },
    ]),
    bands: sides.map((side, index) => ({
      series: [3 * index + 1, 3 * index + 2],
      fill: `${colour(side)}26`,
    })),
    increments: [25, 50],
    label: (percent) => `${percent}%`,
  });
}

function means({ sides, symmetry }) {
  const rows = Object.entries(MEASURES).map(([column, [name, unit, decimals]]) => {
    const cells = SIDES.map((side) => {
      const { mean, sd } = sides[side]?.measures[column] ?? {};
      return [
        fixed(mean, decimals),
        typeof sd === "number" && el("span.muted", ` ± ${fixed(sd, decimals)}`),
      ];
    });
    const index = symmetry[column];
    return [`${name} (${unit})`, ...cells, typeof index === "number" ? `${fixed(index, 1)}%` : "–"];
  });
  const heading = el(
    "abbr",
    { title: "Robinson's index: left less right, in percent of their mean" },
    "Asymmetry",
  );
  return table(["", "Left", "Right", heading], rows);
}

function strides(columns, player) {
  const rows = columns.side.map((side, at) => {
    const frame = columns.strike_s[at] * player.motion.fps;
    const go = () => player.seekFrame(frame);
    return [
      el(`span.${side}`, titled(side)),
      player.motion.timed ? button(player.motion.when(frame), go, { className: "link" }) : "–",
      ...Object.entries(MEASURES).map(([column, [, , decimals]]) =>
        fixed(columns[column][at], decimals),
      ),
    ];
  });
  return table(
    ["Side", "Strike", ...Object.values(MEASURES).map(([name, unit]) => `${name} (${unit})`)],
    rows,
  );
}
