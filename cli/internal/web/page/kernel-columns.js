// The kernel table's columns, and their order.

import { make, swatch } from "./dom.js";
import { bytes, count, duration, percent } from "./format.js";
import { memoryButton } from "./memory.js";
import { colorOf } from "./theme.js";

/** @import { Kernel, Value } from "./types.js" */

/** @typedef {{total: number, boxOf: (op: string) => HTMLElement}} Context what a cell needs to know of the whole table */

/**
 * Its show is for a value that is known, and rare hides it unless some row has one.
 * @typedef {import("./table.js").Heading & {
 *   show: (value: Value, row: Kernel, context: Context) => (string | HTMLElement)[],
 *   rare?: boolean,
 * }} Column
 */

/**
 * A row's value, or its estimate where it has one.
 * @type {(row: Kernel, field: string) => Value}
 */
export const whole = (row, field) => row[`estimated_${field}`] ?? row[field] ?? null;

/**
 * The mark that goes before a total that is an estimate.
 * @param {Kernel[]} rows
 */
export const about = (rows) => (rows.some((row) => row.estimated_total_us !== null) ? "~" : "");

/**
 * The same for a count. The mode sampled counts every launch, though it times only some.
 * @param {Kernel[]} rows
 */
export const aboutCount = (rows) => (rows.every((row) => row.exact_count) ? "" : "~");

/** @type {Column["show"]} */
const time = (us) => [duration(Math.round(Number(us) * 1000))];
/** @type {Column["show"]} */
const size = (value) => [bytes(Number(value))];
/** @type {Column["show"]} */
const shape = (value) => [
  String(value)
    .replace(/(,1)+$/, "")
    .replaceAll(",", "×"),
];

/** @type {Column["show"]} */
function tensorCores(uses, row) {
  const title = row.tensor_core_evidence === "machine_code" ? "From its machine code" : "Judged by its name";
  const instructions = Array.isArray(row.tensor_core_instructions) ? row.tensor_core_instructions.join(" ") : "";
  return [make("span", { className: uses ? "yes" : "muted", title }, uses ? instructions || "yes" : "no")];
}

/** @type {Column[]} */
export const COLUMNS = [
  {
    field: "short_name",
    heading: "Kernel",
    text: true,
    show: (name, row) => [
      swatch(colorOf("stream", { name: String(name), collective: Boolean(row.collective) })),
      String(row.label),
    ],
  },
  { field: "op", heading: "Op", text: true, optional: 1, show: (name, _, { boxOf }) => [boxOf(String(name))] },
  {
    field: "occurrences",
    heading: "Count",
    show: (n, row) => {
      const timed = n || !row.profiled_launches ? [aboutCount([row]) + count(Number(n))] : [];
      return [[...timed, ...(row.profiled_launches ? [`${row.profiled_launches} profiled`] : [])].join(" + ")];
    },
  },
  {
    field: "total_us",
    heading: "Total, and % of all",
    title: "Its time, and its share of the time of all the kernels in this table",
    show: (us, row, context) => [
      about([row]),
      ...time(us, row, context),
      " ",
      make("span", { className: "share" }, percent(context.total ? (100 * Number(us)) / context.total : null)),
    ],
  },
  {
    field: "estimated_error_us",
    heading: "Error",
    title: "How far the estimated total may be from the truth",
    optional: 1,
    rare: true,
    show: (us, row) => [
      `±${percent(row.estimated_total_us ? (100 * Number(us)) / Number(row.estimated_total_us) : null)}`,
    ],
  },
  { field: "memory_picture", heading: "Memory", rare: true, show: (_, row) => [memoryButton(row)] },
  { field: "avg_us", heading: "Mean", optional: 3, show: time },
  { field: "median_us", heading: "Median", optional: 5, show: time },
  { field: "min_us", heading: "Min", optional: 9, show: time },
  { field: "max_us", heading: "Max", optional: 8, show: time },
  { field: "uses_tensor_cores", heading: "Tensor Cores", optional: 3, show: tensorCores },
  {
    field: "op_tensor_core_eligible",
    heading: "Eligible",
    optional: 7,
    title: "Whether its op is of a kind that Tensor Cores can serve",
    show: (eligible, row) => [
      make(
        "span",
        { className: !eligible ? "muted" : row.uses_tensor_cores === false ? "missed" : "" },
        eligible ? "yes" : "no",
      ),
    ],
  },
  {
    field: "theoretical_occupancy_percent",
    heading: "Occupancy",
    optional: 4,
    title: "Theoretical occupancy",
    show: (value) => [percent(Number(value))],
  },
  { field: "registers_per_thread", heading: "Registers", optional: 9, show: (n) => [String(n)] },
  { field: "shared_memory_bytes", heading: "Shared memory", optional: 9, show: size },
  { field: "block", heading: "Block", optional: 6, show: shape },
  { field: "grid", heading: "Grid", optional: 1, show: shape },
  { field: "dram_read_bytes", heading: "DRAM read", optional: 1, rare: true, show: size },
  { field: "dram_write_bytes", heading: "DRAM write", optional: 1, rare: true, show: size },
  { field: "l2_bytes", heading: "L2", optional: 2, rare: true, show: size },
  { field: "global_load_bytes", heading: "Global loads", optional: 4, rare: true, show: size },
  { field: "async_copy_bytes", heading: "Async copies", optional: 4, rare: true, show: size },
  { field: "tma_load_bytes", heading: "TMA loads", optional: 3, rare: true, show: size },
  { field: "tma_store_bytes", heading: "TMA stores", optional: 4, rare: true, show: size },
  {
    field: "tensor_active_percent",
    heading: "Tensor active",
    optional: 2,
    rare: true,
    show: (value) => [percent(Number(value))],
  },
];

/**
 * Returns what a row is sorted by. A grid or a block counts as its size.
 * @type {(row: Kernel, column: Column) => string | number | null}
 */
export function sortValue(row, { field, text }) {
  const value = whole(row, field === "short_name" ? "label" : field);
  if (value === null) return null;
  if (Array.isArray(value)) return value.map(Number).reduce((a, b) => a * b, 1);
  return text ? String(value) : Number(value);
}
