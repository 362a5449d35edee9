// The addresses of lists. Their filters are in them, so that a link can be shared.

import { count } from "./format.js";
import { element } from "./parts.js";

/** @typedef {Record<string, string | number | undefined>} Filters of lists.proto */

/** @param {Filters} filters of which the empty ones are left out */
export const queryOf = (filters) =>
  new URLSearchParams(
    Object.entries(filters).flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
  ).toString();

/**
 * @param {ListKind} kind
 * @param {Filters} filters
 */
export const listAddress = (kind, filters = {}) => `#/${kind}?${queryOf(filters)}`;

/**
 * @param {ListKind} kind
 * @param {Filters} filters
 * @param {import("./parts.js").Child[]} children
 */
export const listLink = (kind, filters, ...children) =>
  element("a", { href: listAddress(kind, filters) }, ...children);

/**
 * A figure that leads to what it counts, unless that is nothing.
 * @param {number} figure
 * @param {ListKind} kind
 * @param {Filters} filters
 */
export const figureLink = (figure, kind, filters, text = count(figure)) =>
  figure > 0 ? listLink(kind, filters, text) : text;
