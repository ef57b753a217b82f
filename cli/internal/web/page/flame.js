// The flame graph of GPU time by source: callers above, and below them their ops and kernels.

import { byId, catchingUp, empty, inputById, make, sentence, showTooltip } from "./dom.js";
import { counted, duration, percent, shortPlace } from "./format.js";
import { holdsText } from "./table.js";
import { colorOf } from "./theme.js";

/** @import { Flame, Frame, Source } from "./types.js" */

const LEVEL = 18;
/** A frame with less of the width than this is left out until one around it is zoomed to. */
const LEAST_SHARE = 0.002;

/** Text narrower than this, in pixels, says nothing. */
const LEAST_TEXT = 32;

const NO_STACKS =
  "No kernel in this file has a Python stack. Record with gpuspan run, " +
  "set cuda::stacks in the collector, or profile with with_stack=True. " +
  "The modes light and sampled record no stacks.";

/** @param {Frame} frame */
const captionOf = ({ name, place }) => (place ? `${shortPlace(place, 1)} ${name}` : name);

/** @param {Frame} frame */
function colorOfFrame({ kind, name, place }) {
  if (kind === "kernel" || kind === "collective") return colorOf("stream", { name, collective: kind === "collective" });
  return kind === "own" ? colorOf("regions", { name: String(place).replace(/:\d+$/, "") }) : colorOf("calls", { name });
}

/**
 * Returns where the frames lie when one of them fills the width, as shares of it. Its callers fill it too.
 * @type {(frames: Frame[], zoomed: number) => {index: number, left: number, width: number}[]}
 */
function layOut(frames, zoomed) {
  const boxes = [];
  for (let index = zoomed, depth = frames[zoomed].depth; index >= 0; index--) {
    if (frames[index].depth !== depth) continue;
    boxes.unshift({ index, left: 0, width: 1 });
    depth--;
  }
  /** Where the next frame of each depth starts. */
  const starts = [];
  starts[frames[zoomed].depth + 1] = 0;
  for (let index = zoomed + 1; frames[index]?.depth > frames[zoomed].depth; index++) {
    const { depth, time_ns } = frames[index];
    const [left, width] = [starts[depth], time_ns / frames[zoomed].time_ns];
    [starts[depth], starts[depth + 1]] = [left + width, left];
    if (width >= LEAST_SHARE) boxes.push({ index, left, width });
  }
  return boxes;
}

/**
 * @param {Source} source
 * @param {import("./state.js").Store} store
 */
export function showFlame(source, store) {
  const [pane, checkbox] = [byId("source"), inputById("libraries")];
  /** @type {{libraries: string, flame: Flame} | null} */
  let loaded = null;

  /** @type {(frames: Frame[], box: {index: number, left: number, width: number}) => HTMLElement} */
  const render = (frames, { index, left, width }) => {
    const frame = frames[index];
    const filter = store.state.source_filter.trim();
    const isFaded = filter && !holdsText(filter, [captionOf(frame), frame.place]);
    const css = {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${LEVEL * frame.depth}px`,
      background: colorOfFrame(frame),
    };
    const time = duration(frame.time_ns);
    const box = make("button", { className: isFaded ? "faded" : "", ariaLabel: captionOf(frame), css });
    const pixels = width * pane.clientWidth;
    if (pixels >= LEAST_TEXT) box.append(captionOf(frame));
    // A time is shown only where there is surely room for all of it.
    if (pixels > 7 * (captionOf(frame).length + time.length + 2)) box.append(" ", make("b", {}, time));
    const text = `${time}, ${percent((100 * frame.time_ns) / frames[0].time_ns)} of all, in ${counted(frame.launches, "kernel")}`;
    box.onclick = () => store.update({ frame: index });
    box.onpointermove = (event) => showTooltip(event, `${frame.name} ${frame.place ?? ""}`, text);
    box.onpointerleave = (event) => showTooltip(event, "", "");
    return box;
  };

  const refresh = catchingUp(pane, async () => {
    const { tab, libraries } = store.state;
    if (tab !== "source") return;
    if (loaded?.libraries !== libraries) loaded = { libraries, flame: await source.flame(Boolean(libraries)) };
    const { frames, notes } = loaded.flame;
    byId("tooltip").hidden = true;
    if (!frames.length) return pane.replaceChildren(empty(NO_STACKS));
    const boxes = layOut(frames, store.state.frame in frames ? store.state.frame : 0);
    const levels = 1 + boxes.reduce((most, { index }) => Math.max(most, frames[index].depth), 0);
    const graph = make("div", { className: "flame", css: { height: `${LEVEL * levels}px` } });
    for (const box of boxes) graph.append(render(frames, box));
    pane.replaceChildren(graph, ...notes.map((note) => empty(sentence(note))));
  });
  store.watch(["tab", "libraries", "frame", "source_filter", "theme"], refresh);
  new ResizeObserver(refresh).observe(pane);
  store.watch(["libraries"], () => (checkbox.checked = Boolean(store.state.libraries)));
  checkbox.onchange = () => store.update({ libraries: checkbox.checked ? "1" : "", frame: 0 });
}
