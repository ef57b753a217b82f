// All that a view shows is here. history.js keeps it in the URL.

/** @import { Digest, EventRef, Overview, PlacedRequest, Report } from "./types.js" */

const DEFAULTS = {
  from: 0,
  to: 0,
  /** How far the tracks are scrolled, in pixels. */
  top: 0,
  /** The selected event's id. */
  event: "",
  /** The region that filters the kernels, as a Source takes it. It stays while other events are selected. */
  region: "",
  /** The selected request's key. It stays likewise. */
  request: "",
  search: "",
  /** The row of the kernel table whose launches are lit and searched, in place of some text. */
  row: "",
  api: "both",
  tab: "report",
  /** The place of the report that is shown, and that of its selected step. Either is -1 for none. */
  report: -1,
  step: -1,
  /** The place of the finding whose kernels alone the table shows, or -1. */
  finding: -1,
  filter: "",
  sort: "total_us",
  reverse: "",
  regions_filter: "",
  regions_sort: "duration_ns",
  regions_reverse: "",
  requests_filter: "",
  requests_sort: "duration_ns",
  requests_reverse: "",
  ops_filter: "",
  ops_sort: "gpu_us",
  ops_reverse: "",
  /** The place of the selected op, or -1, and whether the ops are only those of the steady steps. */
  op: -1,
  steady: "",
  source_filter: "",
  /** The place of the frame that fills the flame graph, and whether that has libraries' frames too. */
  frame: 0,
  libraries: "",
  /** It is "all" if tables keep the columns that do not fit. */
  columns: "",
  /** These list ids: of the bands and of the tree's nodes that are folded or unfolded unlike at first, and of the pinned bands. */
  toggled: "",
  nodes: "",
  pinned: "",
  theme: "",
};

/** @typedef {typeof DEFAULTS} State */
/** @typedef {{[K in keyof State]: State[K] extends string ? K : never}[keyof State]} TextKey */

const MIN_SPAN = 20;
/** The part of a stretch that is left free on each side of it. */
const MARGIN = 0.04;

/** @param {string} id */
export const placeOf = (id) => id.split(".").map(Number);

/**
 * Returns a region's place in the tree, or -1 if it is one occurrence.
 * @param {string} region
 */
export const nodeOf = (region) => (region.startsWith("node:") ? Number(region.slice("node:".length)) : -1);

/** @param {string} list */
export const idsIn = (list) => new Set(list.split(",").filter(Boolean));

/** @param {PlacedRequest} placed */
export const keyOf = ({ request }) => `${request.trace_id}-${request.span_id}`;

/** @type {(start: number, end: number) => {from: number, to: number}} */
function around(start, end) {
  const margin = Math.max((end - start) * MARGIN, MIN_SPAN);
  return { from: Math.round(start - margin), to: Math.round(end + margin) };
}

/**
 * Returns the place of the steady step that is nearest to the median, of those that the timeline holds, or -1.
 * @param {Report | undefined} report
 * @param {number} extent
 */
function typicalStep(report, extent) {
  let [typical, least] = [-1, Infinity];
  report?.steps.forEach(({ start, end, warmup, cause, slowed_by }, place) => {
    const distance = Math.abs(end - start - Number(report.median_ns));
    const isSteady = !warmup && !cause && !slowed_by;
    if (isSteady && start >= 0 && end <= extent && distance < least) [typical, least] = [place, distance];
  });
  return typical;
}

/**
 * Returns what the page shows first: the report on a typical step, unless it is of one trace or has no GPU work.
 * @type {(digest: Digest, extent: number) => Partial<State>}
 */
function opening({ reports, main, requests, one_trace }, extent) {
  if (one_trace) return { tab: "requests", request: keyOf(requests[0]) };
  if (!reports.length) return { tab: "regions" };
  const step = typicalStep(reports[main], extent);
  const shown = reports[main].steps[step];
  return shown ? { step, ...around(shown.start, shown.end) } : {};
}

export class Store {
  /** @type {{keys: string[], listener: () => void}[]} */
  #watchers = [];
  /** Whether the selected event came with the rest of a view, which then needs no change to show it. */
  isRestored = false;

  /**
   * @param {Overview} overview
   * @param {Digest} digest
   */
  constructor(overview, digest) {
    this.overview = overview;
    this.digest = digest;
    this.requests = new Map(digest.requests.map((placed) => [keyOf(placed), placed]));
    /** Where the timeline ends. */
    this.extent = Math.max(overview.horizon_ns ?? overview.duration_ns, MIN_SPAN);
    this.initial = this.#bounded({
      ...DEFAULTS,
      to: this.extent,
      report: digest.main,
      ...opening(digest, this.extent),
    });
    this.state = this.initial;
  }

  /**
   * Calls a listener now, and whenever one of some keys changes.
   * @param {(keyof State)[]} keys
   * @param {() => void} listener
   */
  watch(keys, listener) {
    this.#watchers.push({ keys, listener });
    listener();
  }

  /** @param {string[]} changed */
  announce(changed) {
    for (const { keys, listener } of this.#watchers) if (keys.some((key) => changed.includes(key))) listener();
  }

  /** @param {Partial<State>} change */
  update(change, isRestored = false) {
    const before = /** @type {Record<string, unknown>} */ (this.state);
    this.state = this.#bounded({ ...this.state, ...change });
    if ("event" in change) this.isRestored = isRestored;
    this.announce(Object.entries(this.state).flatMap(([key, value]) => (value === before[key] ? [] : [key])));
  }

  /**
   * Adds some ids to a list that lacks them, and takes them from one that has them.
   * @param {"toggled" | "nodes" | "pinned"} list
   * @param {string[]} ids
   */
  toggle(list, ...ids) {
    const all = idsIn(this.state[list]);
    for (const id of ids) if (!all.delete(id)) all.add(id);
    this.update({ [list]: [...all].join() });
  }

  /**
   * Zooms by a factor, keeping a time where it is on the screen.
   * @param {number} factor
   * @param {number} around
   */
  zoom(factor, around) {
    const { from, to } = this.state;
    factor = Math.max(factor, MIN_SPAN / (to - from));
    this.update({ from: around - (around - from) * factor, to: around + (to - around) * factor });
  }

  /** @param {number} time */
  pan(time) {
    this.update({ from: this.state.from + time, to: this.state.to + time });
  }

  /**
   * Fills the view with a stretch of time, and a margin.
   * @param {number} start
   * @param {number} end
   */
  frame(start, end) {
    this.update(around(start, end));
  }

  /** @param {string} id of an event that this page may lack */
  holds(id) {
    const [track, row, index] = placeOf(id);
    return index < this.overview.tracks[track]?.rows[row];
  }

  /**
   * Selects an event. A region becomes the filter too, and a request's span selects that request.
   * @param {string} id
   */
  select(id) {
    if (this.overview.tracks[placeOf(id)[0]].kind !== "regions") return this.update({ event: id });
    const placed = this.digest.requests.find(({ event }) => event === id);
    this.update({ event: id, region: id, request: placed ? keyOf(placed) : "" });
  }

  deselect() {
    this.update({ event: "", region: "", request: "" });
  }

  /**
   * Selects an event and brings it into view, large enough to see.
   * @param {EventRef} event
   */
  reveal({ id, start_ns, duration_ns }) {
    const { from, to } = this.state;
    const span = Math.min(to - from, Math.max(duration_ns * 300, 1000));
    if (duration_ns > span && this.overview.tracks[placeOf(id)[0]].kind === "regions") {
      this.frame(start_ns, start_ns + duration_ns);
    } else if (span < to - from || start_ns > to || start_ns + duration_ns < from) {
      const middle = start_ns + Math.min(duration_ns, span / 2) / 2;
      this.update({ from: middle - span / 2, to: middle + span / 2 });
    }
    this.select(id);
  }

  /**
   * Selects a request and fills the view with it.
   * @param {PlacedRequest} placed
   */
  showRequest(placed) {
    const event = placed.event && this.holds(placed.event) ? placed.event : "";
    const view = around(placed.start, placed.start + placed.request.duration_ns);
    this.update({ ...view, event, region: event, request: keyOf(placed), row: "" });
  }

  /**
   * Selects a step of the report that is shown, if it has one at that place, and fills the view with it.
   * @param {number} step
   */
  showStep(step) {
    const shown = this.digest.reports[this.state.report]?.steps[step];
    if (shown) this.update({ ...around(shown.start, shown.end), step });
  }

  /** @param {State} state */
  #bounded(state) {
    const span = Math.min(Math.max(state.to - state.from, MIN_SPAN), this.extent);
    const from = Math.max(0, Math.min(state.from, this.extent - span));
    return { ...state, from, to: from + span };
  }
}
