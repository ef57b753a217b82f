// The table of gpuspan ops, beside its roofline plot.

import { byId, catchingUp, empty, inputById, make, sentence } from "./dom.js";
import { count, duration, figure, shortPlace } from "./format.js";
import { nameBoxes } from "./names.js";
import { rooflinePlot } from "./roofline.js";
import { holdsText, markSelected, selectableRow, Table } from "./table.js";

/** @import { Op, OpTable, Source } from "./types.js" */

/**
 * A column with no show is a name, which may be cut.
 * @typedef {import("./table.js").Heading & {value?: (op: Op) => string | null, show?: (value: any) => string}} Column
 */

const NO_SHAPES =
  "No op in this file has shapes, so FLOPs and the roofline are unknown. " +
  "Record a PyTorch program with gpuspan run, or profile it with record_shapes=True. " +
  "The modes light and sampled see no ops.";

/** @param {number} us */
const time = (us) => duration(Math.round(us * 1000));

/**
 * Lists the tensors that have dimensions.
 * @param {Op} op
 */
export const shapesOf = ({ input_shapes }) =>
  input_shapes?.flatMap((sizes) => (sizes.length ? sizes.join("x") : [])).join(" ") || null;

/** @type {Column[]} */
const COLUMNS = [
  { field: "op", heading: "Op", text: true },
  { field: "input_shapes", heading: "Shapes", text: true, value: shapesOf, show: String },
  {
    field: "source",
    heading: "Source",
    text: true,
    optional: 1,
    value: ({ source }) => source && shortPlace(source, 1),
  },
  { field: "occurrences", heading: "Count", optional: 3, show: count },
  { field: "gpu_us", heading: "GPU", title: "The time of the kernels that it launched itself", show: time },
  { field: "host_us", heading: "Host", optional: 6, show: time },
  { field: "tflops", heading: "TFLOP/s", show: figure },
  { field: "gigabytes_per_second", heading: "GB/s", optional: 4, show: figure },
  {
    field: "roofline_percent",
    heading: "Roof",
    title: "The least time that the GPU's peak arithmetic and bandwidth allow, as a share of the time taken",
    show: (percent) => `${Math.round(percent)}%`,
  },
  { field: "roofline_limit", heading: "Limit", text: true, optional: 5 },
  { field: "dtype", heading: "Type", text: true, optional: 2 },
  { field: "module", heading: "Module", text: true, optional: 7 },
];

/** @type {(op: Op, column: Column) => string | number | null} */
const valueOf = (op, { field, value }) =>
  value ? value(op) : /** @type {string | number | null} */ (op[/** @type {keyof Op} */ (field)]);

/**
 * @param {Source} source
 * @param {import("./state.js").Store} store
 */
export function showOps(source, store) {
  const table = new Table(store, "op-table", "ops_");
  const [plot, steady] = [byId("roofline"), inputById("steady")];
  /** @type {{steady: string, found: OpTable} | null} */
  let loaded = null;
  /** The rows that pass the filter, each with its place among all. @type {{op: Op, place: number}[]} */
  let rows = [];

  /** @param {number} place */
  const select = (place) => store.update({ op: place });
  const drawPlot = () => {
    if (!loaded || store.state.tab !== "ops") return;
    const { roof, notes } = loaded.found;
    plot.hidden = !loaded.found.rows.length;
    plot.replaceChildren(
      ...rooflinePlot(rows, roof, store.state.op, select),
      ...notes.map((note) => empty(sentence(note))),
    );
    markSelected(table.pane, String(store.state.op));
    table.pane.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  };

  const refresh = catchingUp(table.pane, async () => {
    const { tab, steady } = store.state;
    if (tab !== "ops") return;
    if (loaded?.steady !== steady) loaded = { steady, found: await source.ops(Boolean(steady)) };
    const all = loaded.found.rows;
    const columns = COLUMNS.filter((column) => all.some((op) => valueOf(op, column) !== null));
    const active = table.sortedBy(columns);
    rows = all
      .map((op, place) => ({ op, place }))
      .filter(({ op }) => holdsText(table.filter, [op.op, shapesOf(op), op.source, op.module, op.dtype]))
      .sort((a, b) => table.compare(active, valueOf(a.op, active), valueOf(b.op, active)));
    const boxes = columns.map((column) => nameBoxes(rows.map(({ op }) => String(valueOf(op, column)))));
    /** @param {{op: Op, place: number}} row */
    const render = ({ op, place }) => {
      const cells = columns.map((column, i) => {
        const value = valueOf(op, column);
        const content = value === null ? "–" : column.show ? column.show(value) : boxes[i](String(value));
        return make("td", { className: column.text ? `name ${column.field}` : "" }, content);
      });
      return selectableRow(String(place), "", cells, () => select(place));
    };
    if (rows.length) table.show(columns, rows, render);
    else table.pane.replaceChildren(empty(all.length ? "No op matches the filter." : NO_SHAPES));
    drawPlot();
    table.pane.scrollTop = 0;
  });
  store.watch(["tab", "steady", ...table.keys], refresh);
  store.watch(["op"], drawPlot);
  store.watch(["steady"], () => (steady.checked = Boolean(store.state.steady)));
  steady.disabled = store.digest.reports.every(({ median_ns }) => median_ns === null);
  steady.onchange = () => store.update({ steady: steady.checked ? "1" : "", op: -1 });
}
