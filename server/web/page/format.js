// Numbers and names, for people.

/** @param {number} value */
export const count = (value) => value.toLocaleString();

/**
 * @param {number} value
 * @param {string} one
 */
export const counted = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, each) => total + each, 0);

/** @param {Counts} counts */
export const total = (counts) => sum(Object.values(counts));

/**
 * Rounded down, so that 100% means all.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return whole === 0 ? "–" : `${(Math.floor((1000 * part) / whole) / 10).toLocaleString()}%`;
}

/**
 * @param {number} value
 * @param {[number, string][]} units smallest first
 */
function scaled(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  const amount = value / size;
  return `${amount.toLocaleString(undefined, { maximumFractionDigits: amount < 100 ? 1 : 0 })} ${unit}`;
}

/** @param {number} value */
export const bytes = (value) =>
  scaled(
    value,
    ["B", "KiB", "MiB", "GiB", "TiB"].map((unit, power) => [1024 ** power, unit]),
  );

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds === 0) return "0 s";
  return scaled(seconds, [
    [1e-6, "µs"],
    [1e-3, "ms"],
    [1, "s"],
    [60, "min"],
    [3600, "h"],
    [86400, "d"],
  ]);
}

/** @param {number} seconds of Unix time */
export const date = (seconds) =>
  new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * "closest hit" for STAGE_CLOSEST_HIT.
 * @param {string} name
 * @param {string} prefix
 */
export const words = (name, prefix = "") =>
  name.slice(prefix.length).toLowerCase().replaceAll("_", " ");

/** @type {Record<string, [title: string, meaning: string]>} */
export const causes = {
  new_shader: [
    "New shader",
    "Neither its bytes nor its name were known. Pre-warming has these ready.",
  ],
  new_bytes: ["Same name, new bytes", "It was edited, or its build is not reproducible."],
  other_options: ["Other options", "The same bytes were cached, compiled otherwise."],
  new_toolchain: ["New toolchain", "“prewarm --from-cache” rebuilds these before an upgrade."],
  evicted: ["Evicted", "It made room for others. A larger --max-size keeps these."],
  purged: ["Purged", "It was cached, and taken out."],
  damaged: ["Damaged", "What was stored did not match its digest. Check the disk."],
  unchecked: [
    "Not yet checked",
    "It was cached without the proof or smoke test that was asked for.",
  ],
  queue_full: ["Queue full", "The daemon was too busy to look for another cause."],
};
