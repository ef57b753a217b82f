// The kernel table.

import { downloadCSV } from "./csv.js";
import { byId, catchingUp, empty, inputById, make } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { about, aboutCount, COLUMNS, sortValue, whole } from "./kernel-columns.js";
import { nameBoxes } from "./names.js";
import { nodeOf } from "./state.js";
import { holdsText, markSelected, selectableRow, Table } from "./table.js";

/** @import { Column } from "./kernel-columns.js" */
/** @import { Kernel, Source } from "./types.js" */

/** @type {(rows: Kernel[], field: string) => number} */
const sumOf = (rows, field) => rows.reduce((sum, row) => sum + Number(whole(row, field)), 0);

/**
 * A launch whose counters were read has no true time, so it is counted apart.
 * @param {Kernel[]} rows
 */
function describeTotal(rows) {
  const [mark, timed, profiled] = [about(rows), sumOf(rows, "occurrences"), sumOf(rows, "profiled_launches")];
  const time = duration(Math.round(sumOf(rows, "total_us") * 1000));
  const parts = timed || !profiled ? [aboutCount(rows) + counted(timed, "kernel"), mark + time] : [];
  if (profiled) parts.push(timed ? `${count(profiled)} more profiled` : counted(profiled, "profiled kernel"));
  const untimed = sumOf(rows, "untimed_launches");
  if (untimed) parts.push(`${count(untimed)} with no time`);
  return [...parts, counted(rows.length, "row")].join(", ") + (mark && "; ~ is estimated from a sample");
}

/**
 * @param {Source} source
 * @param {import("./state.js").Store} store
 * @param {() => void} findNext goes to the search's next match
 */
export function showKernels(source, store, findNext) {
  const table = new Table(store, "kernels", "");
  const [chip, findingChip, download] = [byId("chip"), byId("finding-chip"), inputById("csv")];
  /** @type {{region: string, name: string, rows: Kernel[]} | null} */
  let loaded = null;

  /** @param {string} region */
  const load = async (region) => {
    const node = source.overview.tree[nodeOf(region)];
    const name = !region ? "" : node ? `every ${node.name}` : `this ${(await source.event(region)).name}`;
    return { region, name, rows: await source.kernels(region) };
  };

  /** @type {(rows: Kernel[], columns: Column[]) => (row: Kernel) => HTMLElement} */
  const renderer = (rows, columns) => {
    const context = { total: sumOf(rows, "total_us"), boxOf: nameBoxes(rows.map(({ op }) => String(op))) };
    return (row) => {
      const cells = columns.map(({ field, text, show }) =>
        make(
          "td",
          { className: text ? "name" : "", title: field === "short_name" ? String(row.kernel ?? "") : "" },
          ...(whole(row, field) === null ? ["–"] : show(whole(row, field), row, context)),
        ),
      );
      return selectableRow(String(row.row), store.state.row, cells, () => {
        store.update({ search: "", row: String(row.row ?? "") });
        findNext();
      });
    };
  };

  const refresh = catchingUp(table.pane, async () => {
    if (store.state.tab !== "kernels") return;
    if (loaded?.region !== store.state.region) loaded = await load(store.state.region);
    const finding = source.overview.findings[store.state.finding];
    const [active, { filter }] = [table.sortedBy(COLUMNS), table];
    const rows = loaded.rows
      .filter((row) => !finding || finding.kernels?.includes(String(row.short_name)))
      .filter((row) => holdsText(filter, [row.label, row.short_name, row.kernel, row.op]))
      .sort(
        (a, b) =>
          table.compare(active, sortValue(a, active), sortValue(b, active)) ||
          Number(whole(b, "total_us")) - Number(whole(a, "total_us")),
      );
    const columns = COLUMNS.filter(({ field, rare }) => !rare || rows.some((row) => whole(row, field) !== null));

    Object.assign(chip, { hidden: !loaded.region, textContent: `✕ in ${loaded.name}` });
    Object.assign(findingChip, { hidden: !finding, textContent: `✕ ${finding?.title}` });
    byId("kernel-total").textContent = describeTotal(rows);
    download.disabled = !rows.length;
    download.onclick = () => downloadCSV("kernels.csv", rows);
    const none = filter || finding || loaded.region ? "No kernel matches the filters." : "This file has no kernels.";
    if (rows.length) table.show(columns, rows, renderer(rows, columns));
    else table.pane.replaceChildren(empty(none));
  });
  store.watch(["tab", "region", "finding", "theme", ...table.keys], refresh);
  store.watch(["row"], () => markSelected(table.pane, store.state.row));
  chip.onclick = () => store.update({ region: "" });
  findingChip.onclick = () => store.update({ finding: -1 });
}
