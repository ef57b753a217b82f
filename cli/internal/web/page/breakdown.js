// A region's numbers, and its CUDA calls as a stack and as a table.

import { empty, make, swatch } from "./dom.js";
import { count, duration, estimate, percent, share } from "./format.js";
import { colorOf } from "./theme.js";

/** @import { Call, Numbers } from "./types.js" */

const LEVEL = 18;

/** What each number means, for the table of regions too. */
export const MEANINGS = {
  cuda: "The time in which one of its CUDA calls was running. Nested and simultaneous calls count once.",
  blocked: "The time in which one of its calls was waiting for the GPU.",
  busy: "How long the work that it launched ran on the GPU, during the region or after it.",
  idle: "The time within the region in which its process had nothing running on a GPU.",
  estimate: "The time of its kernels, estimated from a sample of the launches.",
};

/** @typedef {(call: Call) => string} CallColor */

/**
 * @param {Numbers} numbers
 * @param {Call[]} calls
 * @param {Record<string, string>} roles
 */
export function breakdown(numbers, calls, roles) {
  /** A call has the colour that it has on the timeline. @type {CallColor} */
  const callColor = ({ name }) => colorOf("calls", { name, role: Object.hasOwn(roles, name) ? roles[name] : "" });
  const kernelTime = numbers.estimated_kernel_ns;
  const figures = [
    ["Time", duration(numbers.duration_ns), `${count(numbers.duration_ns)} ns`],
    ["% in CUDA", share(numbers), MEANINGS.cuda],
    ["Blocked", duration(numbers.blocked_ns), MEANINGS.blocked],
    ["GPU busy", duration(numbers.gpu_busy_ns), MEANINGS.busy],
    ["GPU idle", duration(numbers.gpu_idle_ns), MEANINGS.idle],
    ["Kernels", count(numbers.kernels), "The kernels that it launched."],
    ...(kernelTime === undefined ? [] : [["Kernel time", estimate(kernelTime), MEANINGS.estimate]]),
  ].map(([name, value, title]) => make("div", { title }, make("dt", {}, name), make("dd", {}, value)));
  const notes = [
    numbers.unfinished ? "Never closed: it ends where its thread or the recording does." : "",
    numbers.incomplete ? "Records may be missing, so times in CUDA and on the GPU are lower bounds." : "",
  ].flatMap((text) => (text ? [make("p", { className: "note" }, text)] : []));
  const total = calls.reduce((sum, call) => sum + call.length_ns, 0);
  const none =
    numbers.cuda_ns === null ? "This process has no CUDA API data." : "No CUDA calls of this kind were recorded in it.";
  return [
    make("dl", { className: "figures" }, ...figures),
    ...notes,
    ...(calls.length ? [stack(calls, total, callColor), table(calls, total, callColor)] : [empty(none)]),
  ];
}

/**
 * @param {Call[]} calls
 * @param {number} total
 * @param {CallColor} callColor
 */
function stack(calls, total, callColor) {
  const levels = calls.some((call) => call.children.length) ? 2 : 1;
  const box = make("div", { className: "stack", ariaHidden: "true", css: { height: `${levels * LEVEL}px` } });
  /** @type {(calls: Call[], start: number, level: number) => void} */
  const place = (calls, start, level) => {
    for (const call of calls) {
      const part = call.length_ns / total;
      const css = {
        left: `${(100 * start) / total}%`,
        width: `${100 * part}%`,
        top: `${level * LEVEL}px`,
        background: callColor(call),
      };
      box.append(
        make("div", { title: `${call.name}: ${duration(call.length_ns)}`, css }, part > 0.08 ? call.name : ""),
      );
      place(call.children, start, level + 1);
      start += call.length_ns;
    }
  };
  place(calls, 0, 0);
  return box;
}

/**
 * @param {Call[]} calls
 * @param {number} total
 * @param {CallColor} callColor
 */
function table(calls, total, callColor) {
  /** @type {(call: Call, level: number) => HTMLElement[]} */
  const rows = (call, level) => [
    make(
      "tr",
      {},
      make(
        "td",
        { className: "name", title: call.name, css: { paddingLeft: `${14 * level}px` } },
        swatch(callColor(call)),
        call.name,
      ),
      ...[count(call.count), count(call.length_ns), percent(total ? (100 * call.length_ns) / total : null)].map(
        (text) => make("td", {}, text),
      ),
    ),
    ...call.children.flatMap((child) => rows(child, level + 1)),
  ];
  const headings = ["CUDA call", "Count", "Nanoseconds", "Of all calls"].map((text, i) =>
    make("th", { className: i ? "" : "name" }, text),
  );
  return make(
    "table",
    {},
    make("thead", {}, make("tr", {}, ...headings)),
    make("tbody", {}, ...calls.flatMap((call) => rows(call, 0))),
  );
}
