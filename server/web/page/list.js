// A list of shaders, requests or pipelines.

import { apiUrl, askJson, Refusal } from "./api.js";
import { command } from "./commands.js";
import { filterForm } from "./filters.js";
import { bytes, causes, count, counted, date, duration } from "./format.js";
import { listLink, queryOf } from "./links.js";
import { badge, box, element, linkTo, name, note, table } from "./parts.js";

const rowsOfAPage = 50;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import("./parts.js").Child} cell
 * @property {string} [sort]
 */

/** @param {Row} row */
function outcome(row) {
  const said = [...row.changes, row.message].filter(Boolean);
  return name(
    row.result === "miss" ? (causes[row.cause]?.[0] ?? "Missed") : badge(row.result || row.verdict),
    ...said.map((text) => box("quiet message", text)),
    row.previous_key &&
      box("quiet", element("a", { href: `#/shader/${row.previous_key}` }, "The earlier entry")),
  );
}

/** @param {Row} row */
function pipeline(row) {
  const modules = row.inputs.map((digest) =>
    listLink("shaders", { text: digest }, digest.slice(0, 8)),
  );
  return name(row.name, box("quiet files", row.project, ...modules));
}

/** @type {Column} */
const when = { title: "When", sort: "time", cell: (row) => date(row.time) };
/** @type {Column} */
const shader = { title: "Shader", sort: "name", cell: linkTo };
/** @type {Column} */
const took = {
  title: "Took",
  sort: "cost",
  cell: (row) => row.cached && duration(row.micros / 1e6),
};

/** @type {Record<ListKind, Column[]>} */
const columns = {
  shaders: [
    shader,
    { title: "Verdict", cell: outcome },
    { title: "Size", sort: "size", cell: (row) => bytes(row.input_bytes) },
    took,
    when,
  ],
  requests: [
    shader,
    { title: "Result", cell: outcome },
    {
      title: "Asked by",
      cell: (row) =>
        row.job ? listLink("requests", { job: row.job }, `job ${row.job}`) : row.traffic,
    },
    took,
    when,
  ],
  pipelines: [
    { title: "Pipeline", cell: pipeline },
    { title: "State", cell: outcome },
    { title: "Target", cell: (row) => name(row.target) },
    { title: "Last made", cell: when.cell },
  ],
};

/**
 * @param {ListKind} kind
 * @param {Record<string, string>} filters
 * @param {Row[]} rows
 */
function sortableTable(kind, filters, rows) {
  const headings = columns[kind].map(({ title, sort }) => {
    if (!sort) return title;
    const isSorted = sort === (filters.sort ?? "time");
    const reverse = isSorted && !filters.reverse ? "yes" : undefined;
    const rises = (sort === "name") !== Boolean(filters.reverse);
    const arrow = rises ? " ↑" : " ↓";
    const link = listLink(kind, { ...filters, sort, reverse, offset: 0 }, title, isSorted && arrow);
    link.id = `sort-${sort}`;
    return link;
  });
  const cells = rows.map((row) => columns[kind].map(({ cell }) => cell(row)));
  return box("list", table(headings, 2, cells, `No ${kind} match.`));
}

/**
 * @param {ListKind} kind
 * @param {Record<string, string>} filters
 * @param {number} total
 */
function pager(kind, filters, total) {
  const offset = Number(filters.offset ?? 0);
  const end = Math.min(offset + rowsOfAPage, total);
  const step = (/** @type {string} */ id, /** @type {number} */ to) =>
    Object.assign(listLink(kind, { ...filters, offset: Math.max(to, 0) }, id), { id });
  return element(
    "nav",
    { "aria-label": "Pages" },
    offset > 0 && step("Previous", Math.min(offset, total) - rowsOfAPage),
    offset < total && element("span", {}, `${count(offset + 1)}–${count(end)} of ${count(total)}`),
    end < total && step("Next", end),
  );
}

/**
 * The command takes an age and no end, so it is shown only where it gives the same rows.
 * @param {ListKind} kind
 * @param {Record<string, string>} filters
 */
function sameByCommand(kind, filters) {
  if (filters.until || filters.obstacle) return false;
  const flags = Object.entries(filters).flatMap(([filter, value]) => {
    if (filter === "since") return `--since=${Math.ceil(Date.now() / 1000 - Number(value))}s`;
    const flag = `--${filter === "text" ? "name" : filter.replaceAll("_", "-")}`;
    return filter === "faulty" || filter === "reverse" ? flag : `${flag}=${value}`;
  });
  return note("The same list: ", command("list", kind, ...flags));
}

/**
 * @param {ListKind} kind
 * @param {Record<string, string>} filters
 * @returns {Promise<View>}
 */
export async function listView(kind, filters) {
  const { offset, ...whole } = filters;
  /** @type {Page | Refusal} */
  const page = await askJson(
    `list?${queryOf({ ...whole, kind, offset, limit: rowsOfAPage })}`,
  ).catch((error) => {
    if (error instanceof Refusal && [400, 403, 404].includes(error.status)) return error;
    throw error;
  });
  // The form stays, so that a mistyped filter can be mended.
  if (page instanceof Refusal)
    return {
      title: "No list",
      parts: [element("section", {}, filterForm(kind, filters), box("bad", page.message))],
    };
  const matching = filters.text ? ` for “${filters.text}”` : "";
  const title = counted(page.total, kind.slice(0, -1)) + matching;
  const csv = element(
    "a",
    { href: apiUrl(`list.csv?${queryOf({ ...whole, kind })}`) },
    "Export as CSV",
  );
  return {
    title,
    parts: [
      box("heading", element("h1", {}, title), page.total > 0 && csv),
      element("section", {}, filterForm(kind, filters)),
      element(
        "section",
        {},
        sortableTable(kind, filters, page.rows),
        (page.total > rowsOfAPage || Number(offset) > 0) && pager(kind, filters, page.total),
        page.history_starts_at > Number(filters.since ?? 0) &&
          note(`The history goes back only to ${date(page.history_starts_at)}.`),
        kind === "requests" &&
          page.rows.some((row) => row.result === "hit") &&
          note("An engine’s hits on one shader are listed once in ten minutes."),
        sameByCommand(kind, whole),
      ),
    ],
  };
}
