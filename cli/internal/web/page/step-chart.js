// The chart of step times. Each bar is a step's budget, and a click leads to that step.

import { inWords, largestParts } from "./budget.js";
import { freshContext, make, showTooltip } from "./dom.js";
import { duration } from "./format.js";
import { palette, partColor } from "./theme.js";

/** @import { Report, Step } from "./types.js" */

/** Above so many times the median, the scale is logarithmic, or one stall would flatten all other bars. */
const KNEE = 4;
/** So many of the longest bars may get their times. */
const NAMED = 2;
const LEAST_WIDTH = 2;
const MOST_WIDTH = 48;
/** The room above the bars for their times, and below them for marks. */
const [ABOVE, BELOW] = [14, 6];

/** @param {Step} step */
export const lengthOf = ({ start, end }) => end - start;

/** @param {Step} step */
export function kindOf({ warmup, cause, slowed_by }) {
  if (warmup) return "warm-up";
  if (cause) return "an outlier";
  return slowed_by ? "slowed by gpuspan" : "steady";
}

/**
 * Returns the place of each bar's step. Where several steps share a bar, that is the longest.
 * @type {(steps: Step[], count: number) => number[]}
 */
function barsOf(steps, count) {
  /** @type {number[]} */
  const bars = [];
  steps.forEach((step, place) => {
    const bar = Math.floor((place * count) / steps.length);
    if (bars[bar] === undefined || lengthOf(step) > lengthOf(steps[bars[bar]])) bars[bar] = place;
  });
  return bars;
}

/**
 * Returns the share of the chart's height that a time takes. Where some lie beyond the knee, that is half way up.
 * @type {(time: number, knee: number, longest: number) => number}
 */
function heightOf(time, knee, longest) {
  if (longest <= 2 * knee) return time / longest;
  return (time <= knee ? time / knee : 1 + Math.log(time / knee) / Math.log(longest / knee)) / 2;
}

export class StepChart {
  canvas = make("canvas", { id: "steps", ariaLabel: "Step times. Click a bar to show that step." });
  /** @type {number[]} */
  #bars = [];
  #width = 0;

  /** @param {import("./state.js").Store} store */
  constructor(store) {
    this.store = store;
    store.watch(["report", "step", "theme"], () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.canvas);
    this.canvas.onclick = ({ offsetX }) => store.showStep(this.#stepAt(offsetX));
    this.canvas.onpointermove = (event) => {
      const place = this.#stepAt(event.offsetX);
      const step = this.#report?.steps[place];
      const title = step ? `Step ${place + 1}: ${duration(lengthOf(step))}, ${kindOf(step)}` : "";
      showTooltip(event, title, step ? inWords(largestParts(store.digest.parts, step.parts)) : "");
    };
    this.canvas.onpointerleave = (event) => showTooltip(event, "", "");
  }

  /** @returns {Report | undefined} */
  get #report() {
    return this.store.digest.reports[this.store.state.report];
  }

  /** @param {number} x */
  #stepAt(x) {
    return this.#bars[Math.floor(x / this.#width)] ?? -1;
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const report = this.#report;
    if (!report?.steps.length || !width) return;
    const { steps } = report;
    const [c, colors] = [freshContext(this.canvas), palette()];
    const count = Math.min(steps.length, Math.floor(width / LEAST_WIDTH));
    this.#bars = barsOf(steps, count);
    this.#width = Math.min(MOST_WIDTH, width / count);
    const lengths = this.#bars.map((place) => lengthOf(steps[place]));
    const [knee, longest] = [KNEE * (report.median_ns ?? Infinity), Math.max(1, ...lengths)];
    const [floor, room] = [height - BELOW, height - BELOW - ABOVE];
    const gap = this.#width > 4 ? 1 : 0;

    const selected = Math.floor((this.store.state.step * count) / steps.length);
    c.fillStyle = colors.tint;
    c.fillRect(selected * this.#width - gap, 0, this.#width + gap, height);
    c.fillStyle = colors.accent;
    c.fillRect(selected * this.#width, floor + 2, Math.max(3, this.#width - gap), BELOW);
    this.#bars.forEach((place, bar) => {
      const [left, right] = [bar, bar + 1].map((edge) => Math.round(edge * this.#width));
      const scale = (room * heightOf(lengths[bar], knee, longest)) / Math.max(1, lengths[bar]);
      let bottom = floor;
      c.globalAlpha = steps[place].warmup || steps[place].slowed_by ? 0.4 : 1;
      steps[place].parts.forEach((time, part) => {
        c.fillStyle = partColor(this.store.digest.parts[part]);
        c.fillRect(left, (bottom -= time * scale), right - left - gap, time * scale);
      });
    });
    c.globalAlpha = 1;

    c.font = `11px ${colors.font}`;
    c.fillStyle = colors.muted;
    if (longest > 2 * knee) {
      for (let x = 0; x < width; x += 6) c.fillRect(x, floor - room / 2, 3, 1);
      this.canvas.title = `Above the dashed line, at ${duration(knee)}, the scale is logarithmic.`;
    } else this.canvas.title = "";

    // The longest bars get their times, as far as those do not overlap.
    c.fillStyle = colors.text;
    /** @type {number[][]} */
    const taken = [];
    for (const bar of [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a]).slice(0, NAMED)) {
      const text = duration(lengths[bar]);
      const wide = c.measureText(text).width;
      const left = Math.max(0, Math.min(width - wide, (bar + 0.5) * this.#width - wide / 2));
      const top = floor - room * heightOf(lengths[bar], knee, longest);
      if (taken.length && lengths[bar] <= knee) break;
      if (taken.some(([from, to]) => left < to + 8 && left + wide > from - 8)) continue;
      taken.push([left, left + wide]);
      c.fillText(text, left, top - ABOVE / 2);
    }
  }
}
