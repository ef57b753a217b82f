// The Source of a saved page. It answers as the server does, from what snapshot.go embeds.

import { blocksOf, budgetBlocksOf, unpackRow } from "./snapshot-rows.js";
import { Finder } from "./snapshot-search.js";
import { nodeOf, placeOf } from "./state.js";

/** @import { Call, EventInfo, EventRef, Facts, Kernel, Label, Numbers, Overview, Slice, SliceQuery, Source, CounterStep } from "./types.js" */
/** @typedef {{calls: Record<string, Call[]>, kernels: number[][], members?: number[]}} Tables */
/** @typedef {Tables & {id: string, label: number, parent: number, numbers: Record<string, Numbers>, trace_id?: string, span_id?: string}} Region */

/**
 * @typedef {object} Data
 * @property {Overview} overview
 * @property {import("./types.js").Digest} digest
 * @property {Record<number, import("./snapshot-rows.js").BudgetRow>} budgets
 * @property {import("./types.js").OpTable[]} ops of all the work, and of the steady steps
 * @property {import("./types.js").Flame[]} flames without the libraries' frames, and with them
 * @property {number[][][]} events
 * @property {Record<number, Label & {full_name: string, facts: Facts, row?: number}>} labels
 * @property {Record<number, number[]>} scopes
 * @property {Record<number, Region>} regions
 * @property {Tables[]} nodes
 * @property {CounterStep[][]} counters
 * @property {number[][]} kernels the index of a shape, and then the values of the timed fields
 * @property {import("./types.js").Value[][]} shapes the values of the fields that are not timed
 * @property {{name: string, timed: boolean}[]} fields
 * @property {Overview["tree"]} tree
 */

const MAX_LINKS = 100;

/**
 * @param {string} packed gzipped lines of JSON, in base64
 * @returns {Promise<Source>}
 */
export async function unpack(packed) {
  const text = atob(packed);
  const zipped = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  /** @type {any} */
  const data = { labels: {}, scopes: {}, regions: {}, budgets: {} };
  for (const list of ["events", "nodes", "counters", "kernels", "shapes", "fields", "tree"]) data[list] = [];
  for await (const lines of linesOf(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip")))) {
    for (const line of lines) {
      const [section, key, value] = JSON.parse(line);
      if (key === null) data[section] = value;
      else data[section][key] = value;
    }
  }
  return new Snapshot(data);
}

/**
 * Gives a stream's lines, as many at a time as have come.
 * @param {ReadableStream<BufferSource>} stream
 */
async function* linesOf(stream) {
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield lines;
  }
}

class Snapshot {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.overview = { ...data.overview, tree: data.tree };
    this.digest = data.digest;
    this.finder = new Finder(data, (region) =>
      this.data.nodes[nodeOf(region)] ? (this.data.nodes[nodeOf(region)].members ?? []) : [this.#at(region).link],
    );
    this.rows = data.events.map((rows, track) => rows.map((numbers, row) => unpackRow(numbers, track, row)));
    // The sort is stable, so ties stay in order of track and row.
    this.inOrder = this.rows.flat(2).sort((a, b) => a.start - b.start);
    data.events = [];
  }

  /** @typedef {import("./snapshot-rows.js").Item} Item */

  /** @param {string} id */
  #at(id) {
    const [track, row, index] = placeOf(id);
    return this.rows[track][row][index];
  }

  /**
   * @param {Item} item
   * @returns {EventRef}
   */
  #ref({ track, row, index, label, start, end }) {
    return {
      id: `${track}.${row}.${index}`,
      name: this.data.labels[label].name,
      start_ns: start,
      duration_ns: end - start,
    };
  }

  /** @param {string} region */
  #tables(region) {
    return this.data.nodes[nodeOf(region)] ?? this.data.regions[this.#at(region).link];
  }

  /** @param {SliceQuery} query */
  async slice({ from, to, width, tracks, budgets, api, ...marks }) {
    const { labels, counters, regions } = this.data;
    /** @type {Slice} */
    const slice = {
      rows: [],
      labels,
      regions: {},
      budgets: {},
      counters: counters.map((steps) => steps.filter((s) => s[1] >= from && s[0] <= to)),
    };
    const view = { from, to, grain: Math.max(1, Math.floor((to - from) / width)) };
    for (const process of budgets.filter((process) => process in this.data.budgets))
      slice.budgets[process] = budgetBlocksOf(this.data.budgets[process], view, this.digest.parts.length);
    const marked = this.finder.marked(marks);
    for (const track of tracks) {
      this.rows[track].forEach((items, row) => {
        const { blocks, picks } = blocksOf(items, view, marked);
        if (blocks.length) slice.rows.push({ track, row, blocks, picks });
        if (this.overview.tracks[track].kind !== "regions") return;
        for (const [, , first] of blocks)
          slice.regions[`${track}.${row}.${first}`] = regions[items[first].link].numbers[api];
      });
    }
    return slice;
  }

  /** @param {string} id */
  async event(id) {
    const { tracks } = this.overview;
    const item = this.#at(id);
    const track = tracks[item.track];
    const { full_name, label, facts, role = "" } = this.data.labels[item.label];
    /** @type {EventInfo} */
    const info = {
      ...this.#ref(item),
      kind: track.kind === "stream" ? role : track.kind.slice(0, -1),
      full_name,
      label,
      facts,
      regions: [],
    };
    /** @param {string} kind */
    const all = (kind) =>
      this.inOrder.filter((i) => tracks[i.track].kind === kind && tracks[i.track].process === track.process);
    let around = this.data.scopes[item.scope];
    if (track.kind === "regions") {
      const { numbers, trace_id, span_id, parent } = this.data.regions[item.link];
      Object.assign(info, { numbers, trace_id, span_id });
      around = [];
      for (let p = parent; this.data.regions[p] && around.length < MAX_LINKS; p = this.data.regions[p].parent)
        around.unshift(p);
    } else if (track.kind === "stream") {
      const call = all("calls").findLast(
        (c) => c.link && c.link === item.link && !this.data.labels[c.label].facts.inside,
      );
      info.launch = call && this.#ref(call);
    } else if (this.overview.horizon_ns === undefined) {
      // Otherwise some of the work may lie past the horizon, and its total is unknown.
      const within = (/** @type {Item} */ c) =>
        tracks[c.track].owner === track.owner && c.start >= item.start && c.start < item.end;
      const ids = new Set((track.kind === "ops" ? all("calls").filter(within) : [item]).map((c) => c.link));
      const work = all("stream").filter((w) => w.link && ids.has(w.link));
      // A stamped kernel lies inside the interval or graph of the same call.
      const outer = work.filter((w) => !this.data.labels[w.label].facts.timing);
      const duration_ns = (outer.length ? outer : work).reduce((sum, w) => sum + w.end - w.start, 0);
      info.launched = { count: work.length, duration_ns, first: work.slice(0, MAX_LINKS).map((w) => this.#ref(w)) };
    }
    info.regions = around.flatMap((region) =>
      this.data.regions[region] ? [this.#ref(this.#at(this.data.regions[region].id))] : [],
    );
    return info;
  }

  /** @type {Source["search"]} */
  async search({ event, time, backward, ...query }) {
    const test = this.finder.found(query);
    const origin = event ? this.#at(event) : undefined;
    const items = this.inOrder.filter((item) => item === origin || test(item));
    const before = origin ? items.indexOf(origin) : items.filter((item) => item.start < time).length;
    const matches = items.filter(test);
    if (!matches.length) return { count: 0 };
    const index = (before + (backward ? -1 : origin && test(origin) ? 1 : 0) + matches.length) % matches.length;
    return { count: matches.length, rank: index + 1, event: this.#ref(matches[index]) };
  }

  /** @type {Source["calls"]} */
  async calls(region, api) {
    return this.#tables(region).calls[api];
  }

  /** @type {Source["ops"]} */
  async ops(steady) {
    return this.data.ops[Number(steady)];
  }

  /** @type {Source["flame"]} */
  async flame(libraries) {
    return this.data.flames[Number(libraries)];
  }

  /** @type {Source["kernels"]} */
  async kernels(region) {
    const { fields, shapes } = this.data;
    return (region ? this.#tables(region) : this.data).kernels.map(([shape, ...times]) => {
      const [timeValues, shapeValues] = [times.values(), shapes[shape].values()];
      const entries = fields.map(({ name, timed }) => [name, (timed ? timeValues : shapeValues).next().value]);
      return /** @type {Kernel} */ (Object.fromEntries(entries));
    });
  }
}
