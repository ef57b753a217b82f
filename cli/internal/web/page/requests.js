// The list of requests, and what the details say of one.

import { MEANINGS } from "./breakdown.js";
import { budgetBar, budgetTable, inWords, partsOfRequest } from "./budget.js";
import { empty, make } from "./dom.js";
import { count, counted, duration, durationOrEstimate, estimate, moment } from "./format.js";
import { nameBoxes } from "./names.js";
import { matchesRequest } from "./search.js";
import { keyOf } from "./state.js";
import { holdsText, markSelected, selectableRow, Table } from "./table.js";

/** @import { PlacedRequest } from "./types.js" */

/**
 * @typedef {import("./table.js").Heading & {
 *   value: (placed: PlacedRequest) => string | number | null,
 *   show?: (placed: PlacedRequest, longest: number) => (string | HTMLElement)[],
 * }} Column
 */

/** @type {Column[]} */
const COLUMNS = [
  {
    field: "trace_id",
    heading: "Trace",
    text: true,
    value: ({ request }) => request.trace_id,
    show: ({ request }) => [make("code", { title: request.trace_id }, request.trace_id.slice(0, 8))],
  },
  { field: "name", heading: "Request", text: true, value: ({ request }) => request.name },
  {
    field: "start",
    heading: "At",
    optional: 3,
    value: ({ start }) => start,
    show: ({ start }) => [moment(start, 1e6, 1e9)],
  },
  { field: "duration_ns", heading: "Time", value: ({ request }) => request.duration_ns },
  { field: "busy_ns", heading: "GPU busy", optional: 1, value: ({ request }) => request.busy_ns },
  {
    field: "device_ns",
    heading: "GPU time",
    title: "From its first launch to its last, gaps included",
    optional: 1,
    value: ({ request }) => request.device_ns ?? null,
  },
  {
    field: "estimated_kernel_ns",
    heading: "In kernels",
    title: MEANINGS.estimate,
    optional: 1,
    value: ({ request }) => request.estimated_kernel_ns ?? null,
    show: ({ request }) => [estimate(request.estimated_kernel_ns ?? null)],
  },
  {
    field: "share_ns",
    heading: "Share",
    title: "Its share of the GPU's time in the steps that served it",
    optional: 1,
    value: ({ request }) => request.share_ns,
  },
  {
    field: "bound",
    heading: "Largest parts",
    text: true,
    value: ({ request }) => request.bound,
    show: ({ request }, longest) => {
      const parts = partsOfRequest(request);
      return [budgetBar(parts, request.duration_ns / longest), inWords(parts)];
    },
  },
  {
    field: "finding",
    heading: "Finding",
    text: true,
    optional: 2,
    value: ({ request }) => request.findings[0]?.title ?? null,
  },
];

/** @param {import("./state.js").Store} store */
export function showRequests(store) {
  const table = new Table(store, "requests", "requests_");
  const all = store.digest.requests;
  const columns = COLUMNS.filter(({ optional, value }) => !optional || all.some((placed) => value(placed) !== null));
  /** @param {PlacedRequest} placed */
  const render = (placed) => {
    const cells = columns.map(({ field, text, value, show }) => {
      const known = value(placed);
      const plain = typeof known === "string" ? known : duration(known);
      const content = show && known !== null ? show(placed, all[0].request.duration_ns) : [plain];
      return make("td", { className: text ? `name ${field}` : "", title: text ? plain : "" }, ...content);
    });
    return selectableRow(keyOf(placed), store.state.request, cells, () => {
      store.update({ search: "" });
      store.showRequest(placed);
    });
  };
  store.watch(["tab", "theme", ...table.keys], () => {
    if (store.state.tab !== "requests") return;
    const [column, { filter }] = [table.sortedBy(columns), table];
    const rows = all
      .filter(
        ({ request }) =>
          matchesRequest(filter, request) || holdsText(filter, [request.trace_id, request.findings[0]?.title]),
      )
      .sort((a, b) => table.compare(column, column.value(a), column.value(b)));
    if (rows.length) table.show(columns, rows, render);
    else table.pane.replaceChildren(empty("No request matches the filter."));
  });
  store.watch(["request"], () => markSelected(table.pane, store.state.request));
}

/**
 * Returns a request's budget, findings and top kernels.
 * @param {import("./types.js").Request} request
 */
export function describeRequest(request) {
  const parts = partsOfRequest(request);
  const boxOf = nameBoxes(request.top_kernels.map(({ kernel }) => kernel));
  const kernels = request.top_kernels.map(({ kernel, occurrences, total_ns }) =>
    make(
      "tr",
      {},
      make("td", { className: "name" }, boxOf(kernel)),
      make("td", {}, count(occurrences)),
      make("td", {}, durationOrEstimate(total_ns, request.top_kernels_estimated)),
    ),
  );
  const notes = [
    !request.processes && "It has no numbers: it met no GPU process, or the recording does not wholly cover it.",
    request.shared && "It launched nothing itself. What is lit and listed is all that its server ran meanwhile.",
    request.steps && `Its share of ${counted(request.steps, "step")} is ${duration(request.share_ns)} of GPU time.`,
    request.detailed && "Every launch in it was timed, which slowed it.",
    request.incomplete && "Some work is missing from the records, so GPU times may be too low.",
  ];
  return [
    ...(parts.length ? [budgetTable(parts)] : []),
    ...request.findings.map(({ title, detail, advice }) =>
      make("p", { className: "note" }, make("b", {}, `${title}. `), `${detail} ${advice}`),
    ),
    ...notes.flatMap((text) => (text ? empty(text) : [])),
    ...(kernels.length ? [make("table", {}, make("tbody", {}, ...kernels))] : []),
  ];
}
