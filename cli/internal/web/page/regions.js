// The tree of regions, each summed over its occurrences.

import { MEANINGS } from "./breakdown.js";
import { empty, make, swatch } from "./dom.js";
import { count, duration, estimate, share } from "./format.js";
import { nameBoxes } from "./names.js";
import { idsIn } from "./state.js";
import { holdsText, markSelected, selectableRow, Table } from "./table.js";
import { colorOf } from "./theme.js";

/** @import { Numbers, TreeNode } from "./types.js" */
/** @typedef {import("./table.js").Heading & {split?: boolean}} Column */
/** @typedef {{node: TreeNode, index: number, children: Branch[]}} Branch */
/** @typedef {{branch: Branch, open?: boolean}} Line */

/** Those of gpuspan regions. @type {Column[]} */
const COLUMNS = [
  { field: "name", heading: "Region", text: true },
  { field: "occurrences", heading: "Count" },
  { field: "duration_ns", heading: "Time", title: "The sum over its occurrences, inner regions included." },
  { field: "cuda_ns", heading: "In CUDA", title: MEANINGS.cuda },
  { field: "cuda_percent", heading: "% in CUDA", title: "The share of its own time that it spent in CUDA calls." },
  { field: "blocked_ns", heading: "Blocked", title: MEANINGS.blocked, optional: 2 },
  { field: "gpu_busy_ns", heading: "GPU busy", title: MEANINGS.busy },
  { field: "gpu_idle_ns", heading: "GPU idle", title: MEANINGS.idle },
  { field: "kernels", heading: "Kernels", title: "The kernels that it launched.", optional: 3 },
  { field: "estimated_kernel_ns", heading: "Kernel time", title: MEANINGS.estimate },
  { field: "compute_ns", heading: "Compute", title: "Its kernels other than collectives.", split: true, optional: 2 },
  {
    field: "hidden_communication_ns",
    heading: "Hidden",
    title: "Its collectives, while compute ran.",
    split: true,
    optional: 2,
  },
  {
    field: "exposed_communication_ns",
    heading: "Exposed",
    title: "Its collectives, with no compute.",
    split: true,
    optional: 1,
  },
  { field: "exposed_copy_ns", heading: "Copies", title: "Its copies and memsets alone.", split: true, optional: 4 },
];

/** In a tree of more nodes than this, only those with this share of the longest one's time start unfolded. */
const SMALL_TREE = 30;
const LARGE_SHARE = 0.1;

/** @type {(numbers: Numbers, field: string) => number | null} */
const valueOf = (numbers, field) => numbers[/** @type {keyof Numbers} */ (field)] ?? null;

/** @type {(numbers: Numbers, field: string) => string} */
function cellOf(numbers, field) {
  if (field === "cuda_percent") return share(numbers);
  if (field === "estimated_kernel_ns") return estimate(valueOf(numbers, field));
  return (field.endsWith("_ns") ? duration : count)(valueOf(numbers, field));
}

/** @param {TreeNode[]} tree each node before its children */
function rootsOf(tree) {
  /** @type {Branch[][]} */
  const siblings = [[]];
  tree.forEach((node, index) => {
    siblings[node.depth + 1] = [];
    siblings[node.depth].push({ node, index, children: siblings[node.depth + 1] });
  });
  return siblings[0];
}

/** @param {import("./state.js").Store} store */
export function showRegions(store) {
  const table = new Table(store, "regions", "regions_");
  const { tree } = store.overview;
  const roots = rootsOf(tree);
  const longest = roots.reduce((most, { node }) => Math.max(most, node.numbers.both.duration_ns), 0);
  // Without collectives, the split says little that GPU busy does not.
  const withSplit = tree.some(({ numbers: { both } }) => both.hidden_communication_ns || both.exposed_communication_ns);
  const withEstimate = tree.some(({ numbers }) => "estimated_kernel_ns" in numbers.both);
  const columns = COLUMNS.filter(
    ({ field, split }) => (withSplit || !split) && (withEstimate || field !== "estimated_kernel_ns"),
  );

  /** Returns those that show. While there is a filter, they are its matches and the nodes around them. */
  const lines = () => {
    const [toggled, column, { filter }] = [idsIn(store.state.nodes), table.sortedBy(columns), table];
    const key = (/** @type {Branch} */ { node }) =>
      column.text ? node.name : valueOf(node.numbers[store.state.api], column.field);
    /** @type {(branches: Branch[]) => Line[]} */
    const list = (branches) =>
      branches
        .toSorted((a, b) => table.compare(column, key(a), key(b)))
        .flatMap((branch) => {
          const { node, index, children } = branch;
          if (filter) {
            const inner = list(children);
            return inner.length || holdsText(filter, [node.name]) ? [{ branch }, ...inner] : [];
          }
          if (!children.length) return [{ branch }];
          const atFirst = tree.length <= SMALL_TREE || node.numbers.both.duration_ns >= LARGE_SHARE * longest;
          const open = atFirst !== toggled.has(String(index));
          return [{ branch, open }, ...(open ? list(children) : [])];
        });
    return list(roots);
  };

  /** @type {(line: Line, boxOf: (name: string) => HTMLElement) => HTMLElement} */
  const render = ({ branch: { node, index }, open }, boxOf) => {
    const numbers = node.numbers[store.state.api];
    const fold = make(open === undefined ? "span" : "button", { className: "fold" });
    if (open !== undefined) {
      Object.assign(fold, { id: `fold-${index}`, ariaExpanded: String(open), ariaLabel: "The regions inside it" });
      fold.onclick = (event) => {
        event.stopPropagation();
        store.toggle("nodes", String(index));
      };
    }
    const name = make("div", { className: "line" }, fold, swatch(colorOf("regions", node)), boxOf(node.name));
    if (numbers.unfinished) name.append(make("span", { className: "muted" }, " (never closed)"));
    const cells = [
      make("td", { className: "name", css: { paddingLeft: `${4 + 12 * Math.min(node.depth, 12)}px` } }, name),
      ...columns.slice(1).map(({ field }) => make("td", {}, cellOf(numbers, field))),
    ];
    const region = `node:${index}`;
    return selectableRow(region, store.state.region, cells, () => store.update({ event: "", request: "", region }));
  };

  let shownOrder = "";
  store.watch(["tab", "api", "theme", "nodes", ...table.keys], () => {
    if (store.state.tab !== "regions") return;
    const rows = lines();
    const none = tree.length ? "No region matches the filter." : "This file has no regions and no CUDA activity.";
    if (!rows.length) return table.pane.replaceChildren(empty(none));
    const boxOf = nameBoxes(rows.map(({ branch }) => branch.node.name));
    const order = table.keys.map((key) => store.state[key]).join();
    table.show(columns, rows, (line) => render(line, boxOf), order === shownOrder);
    shownOrder = order;
  });
  store.watch(["region"], () => markSelected(table.pane, store.state.region));
}
