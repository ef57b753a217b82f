// The report, as gpuspan report gives it: where a step's time goes, the steps, and what to change.

import { budgetTable, inWords, largestParts, partsOfRequest } from "./budget.js";
import { byId, empty, link, make } from "./dom.js";
import { whereabouts } from "./findings.js";
import { count, counted, duration, durationOrEstimate } from "./format.js";
import { nameBoxes } from "./names.js";
import { kindOf, lengthOf, StepChart } from "./step-chart.js";

/** @import { Store } from "./state.js" */
/** @import { Change, Report } from "./types.js" */

/** These keep a report to one screen. */
const SHOWN_OUTLIERS = 3;
const SHOWN_CHANGES = 3;

/** @type {(id: string, heading: string, ...content: (Node | string)[]) => HTMLElement} */
const section = (id, heading, ...content) => make("section", { id }, make("h3", {}, heading), ...content);

/** @param {Store} store */
export function showReport(store) {
  const pane = byId("report");
  const { reports, verdicts } = store.digest;
  if (!reports.length) return pane.replaceChildren(empty(store.overview.why_no_findings));
  const chart = new StepChart(store);
  const [chooser, stepLine] = [processChooser(store), selectedStep(store)];
  store.watch(["report", "theme"], () => {
    const report = reports[store.state.report];
    const [headline, summary = "", ...rest] = report.sentences;
    const inSteps = report.median_ns !== null;
    const sections = [
      section(
        "budget",
        inSteps ? "The mean steady step" : "Its time",
        budgetTable(largestParts(store.digest.parts, report.budget)),
      ),
      ...(report.steps.length
        ? [section("step-times", "Steps", chart.canvas, stepLine, ...outliers(store, report))]
        : []),
      changes(store, report),
      ...(report.kernels.length ? [topKernels(store, report, inSteps)] : []),
    ];
    pane.replaceChildren(
      ...(report.alert ? [make("p", { className: "verdict alert" }, report.alert)] : []),
      ...verdicts.slice(0, 1).map((text) => make("p", { className: "verdict" }, text)),
      make(
        "div",
        { className: "lead" },
        chooser,
        make("h2", {}, headline),
        make("span", { className: "muted" }, summary),
      ),
      ...slowestRequest(store),
      make("div", { className: "sections" }, ...sections),
      make("p", { className: "muted" }, [...report.notes, ...verdicts.slice(1), ...rest].join(" ")),
    );
  });
}

/** @param {Store} store */
function processChooser(store) {
  const { reports } = store.digest;
  const options = reports.map(({ label }) => make("option", {}, label));
  const menu = make("select", { id: "process", ariaLabel: "Whose report", hidden: reports.length < 2 }, ...options);
  store.watch(["report"], () => (menu.selectedIndex = store.state.report));
  menu.onchange = () => {
    store.update({ report: menu.selectedIndex, step: -1 });
    byId("timeline").focus();
  };
  return menu;
}

/**
 * Describes the selected step. Its number can be typed, since a bar may stand for many.
 * @param {Store} store
 */
function selectedStep(store) {
  const number = make("input", { id: "step", type: "number", min: "1", ariaLabel: "The step to show" });
  const text = make("span");
  number.oninput = () => store.showStep(number.valueAsNumber - 1);
  store.watch(["report", "step"], () => {
    const { steps } = store.digest.reports[store.state.report];
    const step = steps[store.state.step];
    Object.assign(number, { max: steps.length, value: step ? store.state.step + 1 : "" });
    text.textContent = ` of ${count(steps.length)}`;
    if (!step) return;
    text.append(`: ${duration(lengthOf(step))}, ${kindOf(step)}`);
    if (step.end < 0 || step.start > store.extent) text.append(", and not on this timeline");
  });
  return make("p", { id: "selected-step" }, "Step ", number, text);
}

/** @type {(store: Store, report: Report) => HTMLElement[]} */
function outliers(store, { steps }) {
  const places = [...steps.keys()]
    .filter((i) => steps[i].cause)
    .sort((a, b) => lengthOf(steps[b]) - lengthOf(steps[a]));
  return places.slice(0, SHOWN_OUTLIERS).map((place) => {
    const { cause, holder, parts, slowed_by } = steps[place];
    const time = duration(parts[store.digest.parts.indexOf(String(cause))]);
    const why = slowed_by === "detail" ? "every launch in it was timed" : `${cause} was ${time}`;
    return make(
      "p",
      { className: "outlier" },
      link(`Step ${place + 1}`, () => store.showStep(place)),
      ` took ${duration(lengthOf(steps[place]))}: ${why}${holder ? ` in ${holder}` : ""}`,
    );
  });
}

/** @type {(store: Store, report: Report) => HTMLElement} */
function changes(store, report) {
  /** @param {Change} change */
  const render = (change) => {
    const { title, at_stake_ns, estimated, op, region, kernel, first_advice } = change;
    const subject = op || region || kernel;
    const heading = link(subject ? `${title}: ${subject}` : title, () => store.update({ tab: "findings" }));
    const stake = make("b", {}, at_stake_ns === null ? "unknown" : durationOrEstimate(at_stake_ns, estimated));
    return make("article", {}, stake, make("div", {}, heading, ...whereabouts(change), make("p", {}, first_advice)));
  };
  const shown = report.changes.slice(0, SHOWN_CHANGES).map(render);
  if (!shown.length) return section("changes", "Changes", report.why_no_findings ?? "No advice; see the findings.");
  return section("changes", `Changes, by the most that each could save of ${duration(report.judged_ns)}`, ...shown);
}

/** @type {(store: Store, report: Report, inSteps: boolean) => HTMLElement} */
function topKernels(store, { kernels }, inSteps) {
  const boxOf = nameBoxes(kernels.map(({ label }) => label));
  const rows = kernels.map(({ label, time_ns, estimated, graphs }) => {
    const onclick = () => store.update({ tab: "kernels", region: "", finding: -1, filter: label });
    const name = graphs ? boxOf(label) : make("button", { className: "link", onclick }, boxOf(label));
    return make(
      "tr",
      {},
      make("td", {}, durationOrEstimate(time_ns, estimated)),
      make("td", { className: "name" }, name),
    );
  });
  return section(
    "top-kernels",
    inSteps ? "Top kernels, in a step" : "Top kernels",
    make("table", {}, make("tbody", {}, ...rows)),
  );
}

/** @param {Store} store */
function slowestRequest(store) {
  const all = store.digest.requests;
  if (!all.length) return [];
  const { request } = all[0];
  const median = all[Math.floor(all.length / 2)].request;
  const why = [inWords(partsOfRequest(request)), request.findings[0]?.title].filter(Boolean).join(". ");
  const line = make(
    "p",
    { id: "slowest-request" },
    link(counted(all.length, "request"), () => store.update({ tab: "requests" })),
    `, with a median of ${duration(median.duration_ns)}. `,
    link("The slowest", () => store.showRequest(all[0])),
    ` took ${duration(request.duration_ns)}${why && `: ${why}`}.`,
  );
  return [line];
}
