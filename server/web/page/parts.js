// What the views are built of. A string always becomes a text node, so no name is read as HTML.

import { duration } from "./format.js";

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export const box = (classes, ...children) => element("div", { class: classes }, ...children);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) =>
  element("section", {}, element("h2", {}, title), ...children);

/** @param {Child[]} children */
export const note = (...children) => element("p", { class: "quiet" }, ...children);

/** @param {string} text */
export const empty = (text) => box("empty", text);

/** @param {string} text */
export const code = (text) => element("code", {}, text);

/** @param {Child[]} children somebody's own words, of any length */
export const name = (...children) => element("span", { class: "name" }, ...children);

/**
 * @param {number} share from 0 to 1
 * @param {string} kind
 * @param {number} failed a further share, in red
 */
export function meter(share, kind = "", failed = 0) {
  const parts = [box(""), failed > 0 && box("failed")];
  for (const [i, part] of parts.entries())
    if (part) part.style.width = `${Math.min(100, 100 * [share, failed][i])}%`;
  return box(`meter ${kind}`, ...parts);
}

/**
 * @param {Child[]} headings the last `numbers` of which are of figures
 * @param {number} numbers
 * @param {Child[][]} rows
 * @param {string} otherwise for when there are none
 */
export function table(headings, numbers, rows, otherwise = "None") {
  if (rows.length === 0) return empty(otherwise);
  /** @type {(tag: "th" | "td", cells: Child[]) => HTMLElement} */
  const row = (tag, cells) =>
    element(
      "tr",
      {},
      ...cells.map((cell, i) =>
        element(tag, i < headings.length - numbers ? {} : { class: "number" }, cell),
      ),
    );
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return box("scroll", element("table", {}, element("thead", {}, row("th", headings)), body));
}

/** @param {[string, Child][]} rows of which those with nothing to say are left out */
export function facts(rows) {
  const said = rows.filter(([, value]) => value);
  return element(
    "dl",
    {},
    ...said.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]),
  );
}

/** @param {string} verdict */
export function badge(verdict) {
  const tones = {
    good: ["verified", "proved", "passed", "agreed", "hit", "built"],
    warn: ["fallback", "not proved"],
    bad: ["refused", "failed", "different", "error"],
  };
  const tone = Object.entries(tones).find(([, all]) => all.includes(verdict))?.[0] ?? "quiet";
  return element("span", { class: `badge ${tone}` }, verdict);
}

/** @param {Row} shader */
export const titleOf = (shader) => shader.name || `unnamed, ${shader.key.slice(0, 12)}`;

/** @param {Row} shader */
export function linkTo(shader) {
  const detail = [shader.project, shader.compiler, ...shader.options].filter(Boolean).join(" · ");
  return name(
    shader.cached
      ? element("a", { href: `#/shader/${shader.key}` }, titleOf(shader))
      : titleOf(shader),
    !shader.cached && box("quiet", "not in the store"),
    detail && box("quiet", detail),
  );
}

/**
 * @param {Row[]} shaders
 * @param {string} otherwise
 */
export function shaderTable(shaders, otherwise) {
  const rows = shaders.map((shader) => [
    linkTo(shader),
    badge(shader.verdict),
    duration(shader.micros / 1e6),
  ]);
  return table(["Shader", "Verdict", "Took"], 1, rows, otherwise);
}
