const UNKNOWN = "–";

/** @param {number} value */
const digits = (value) => value.toFixed(Math.abs(value) < 9.995 ? 2 : 1);

/**
 * Gives nanoseconds as the CLI does.
 * @param {number | null} ns
 */
export function duration(ns) {
  if (ns === null) return UNKNOWN;
  const size = Math.abs(ns);
  if (size < 1000) return `${Math.round(ns)} ns`;
  if (size < 999_950) return `${digits(ns / 1e3)} µs`;
  if (size < 999_950_000) return `${digits(ns / 1e6)} ms`;
  return `${digits(ns / 1e9)} s`;
}

const grouped = new Intl.NumberFormat("en-US");

/** @param {number | null} n */
export const count = (n) => (n === null ? UNKNOWN : grouped.format(n));

/**
 * @param {number} n
 * @param {string} noun
 */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number | null} value */
export const percent = (value) => (value === null ? UNKNOWN : `${value.toFixed(1)}%`);

/**
 * Keeps three significant digits, and never uses an exponent.
 * @param {number} rate
 */
export function figure(rate) {
  let decimals = 0;
  for (let limit = 100; rate < limit && decimals < 4; limit /= 10) decimals++;
  return rate.toFixed(decimals);
}

/**
 * Keeps the last parts of a file's path, and its line.
 * @type {(place: string, parts: number) => string}
 */
export const shortPlace = (place, parts) => place.split("/").slice(-parts).join("/");

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return power === 0 ? `${size} B` : `${digits(size / 1024 ** power)} ${"KMGT"[power - 1]}iB`;
}

/**
 * @param {number} value
 * @param {string} unit in UCUM
 */
export function quantity(value, unit) {
  switch (unit) {
    case "1":
      return `${Math.round(value * 100)}%`;
    case "{retry}":
    case "{error}":
    case "{process}":
      return String(value);
    case "By":
      return bytes(value);
    case "By/s":
      return `${bytes(value)}/s`;
    case "Hz":
      return `${Math.round(value / 1e6)} MHz`;
    default:
      return `${Number(value.toPrecision(3))} ${unit === "Cel" ? "°C" : unit}`;
  }
}

/**
 * Gives a time with as many digits as tell it from one a step away.
 * @param {number} ns
 * @param {number} step
 * @param {number} largest the latest time that should have the same unit
 */
export function moment(ns, step, largest = ns) {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log10(Math.max(largest, 1)) / 3)));
  const decimals = Math.max(0, power * 3 - Math.floor(Math.log10(step) + 1e-9));
  return `${(ns / 1000 ** power).toFixed(decimals)} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * Gives a region's share of time in CUDA calls, with ≥ where records may be missing.
 * @param {import("./types.js").RegionMark} region
 */
export function share({ cuda_percent, incomplete }) {
  return (incomplete && cuda_percent !== null ? "≥" : "") + percent(cuda_percent);
}

/**
 * Marks a time as an estimate, if it is known.
 * @param {number | null} ns
 */
export const estimate = (ns) => (ns === null ? "" : "~") + duration(ns);

/**
 * @param {number | null} ns
 * @param {boolean | undefined} isEstimated
 */
export const durationOrEstimate = (ns, isEstimated) => (isEstimated ? estimate(ns) : duration(ns));
