// The list of findings, the most time at stake first.

import { byId, empty, link, make } from "./dom.js";
import { durationOrEstimate, shortPlace } from "./format.js";

/** @import { Finding } from "./types.js" */

/** @param {Finding} finding */
function stake({ at_stake_ns: ns, estimated }) {
  if (ns === null) return make("p", { className: "stake muted" }, "time unknown");
  if (ns === 0) return make("p", { className: "stake muted" }, "no time lost");
  return make("p", { className: "stake muted" }, make("b", {}, durationOrEstimate(ns, estimated)), " at stake");
}

/**
 * Says where in the program a finding is, and what it multiplies, as far as those are known.
 * @param {Finding} finding
 */
export function whereabouts({ source, products = [] }) {
  const text = [source && `at ${shortPlace(source, 2)}`, products.join(", ")].filter(Boolean).join(": ");
  return text ? [make("p", { className: "source muted", title: source ?? "" }, text)] : [];
}

/** @param {import("./state.js").Store} store */
export function showFindings(store) {
  /** @type {(text: string, change: Partial<import("./state.js").State>) => HTMLElement} */
  const toKernels = (text, change) =>
    link(text, () => store.update({ tab: "kernels", region: "", finding: -1, filter: "", ...change }));
  /** @type {(finding: Finding, place: number) => HTMLElement} */
  const render = (finding, place) => {
    const { id, title, kernels = [], op, region, process, processes, detail, advice } = finding;
    const subject = make("p", { className: "subject muted" });
    if (kernels.length > 1) subject.append(toKernels(`${kernels.length} kernels`, { finding: place }), ": ");
    for (const [i, kernel] of kernels.entries()) subject.append(i ? ", " : "", toKernels(kernel, { filter: kernel }));
    if (op) subject.append(kernels.length ? " in " : "", toKernels(op, { filter: op }));
    if (region) subject.append(region);
    if (process) subject.append(` (${process}${processes ? `, the worst of ${processes}` : ""})`);
    const heading = make("h3", {}, title, " ", make("code", { className: "muted" }, id));
    const body = make(
      "div",
      {},
      heading,
      subject,
      ...whereabouts(finding),
      make("p", {}, detail),
      make("p", {}, `→ ${advice}`),
    );
    return make("article", {}, stake(finding), body);
  };
  const all = store.overview.findings;
  if (all.length) byId("findings-tab").append(" ", make("span", { className: "badge" }, String(all.length)));
  byId("findings").replaceChildren(...(all.length ? all.map(render) : [empty(store.overview.why_no_findings)]));
}
