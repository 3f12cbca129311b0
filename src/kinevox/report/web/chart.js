// One line chart in degrees, in the page's style.

import { uPlot } from "uplot";
import { colour, onResize } from "kinevox/dom.js";

const LEAST_SPAN_DEG = 20; // so that noise is not blown up to look like movement

/** It fills `element`. `series` and `bands` are uPlot's, and `label` words a value of x. */
export function chart(element, { series, bands, label, data, increments, span }) {
  const axis = {
    stroke: colour("muted"),
    font: `11px ${colour("font")}`,
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    gap: 4,
  };
  const range = (_, ...visible) => {
    const [low, high] = span?.() ?? visible;
    const margin = Math.max(0.08 * (high - low), (LEAST_SPAN_DEG - (high - low)) / 2);
    return low === null ? [0, LEAST_SPAN_DEG] : [low - margin, high + margin];
  };
  const size = () => ({ width: element.clientWidth || 300, height: element.clientHeight || 100 });
  const plot = new uPlot(
    {
      ...size(),
      padding: [6, 16, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false }, y: { range } },
      axes: [
        {
          ...axis,
          size: 20,
          space: 56,
          incrs: increments,
          values: (_, xs, ...more) => xs.map((x) => label(x, more[2])),
        },
        { ...axis, size: 36, space: 20, values: (_, ys) => ys.map((y) => `${y}°`) },
      ],
      series: [{}, ...series.map((own) => ({ points: { show: false }, ...own }))],
      bands,
    },
    data,
    element,
  );
  onResize(element, () => plot.batch(() => plot.setSize(size())));
  return plot;
}

const TIME_STEPS = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 1e4, 1e5, 1e6,
];

/** Round steps of a clock, in seconds or in whole frames. */
export const timeSteps = (motion) => TIME_STEPS.filter((step) => motion.timed || step >= 1);

/** A tick's label on an axis of time with that step. */
export const timeLabel = (motion, at, step) =>
  motion.timed ? motion.when(at * motion.fps, step < 1 ? 1 : 0) : String(at);
