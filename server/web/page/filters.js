// The form above a list.

import { causes } from "./format.js";
import { listAddress } from "./links.js";
import { element } from "./parts.js";

/** @typedef {{name: string, title: string, choices?: string[], type?: string}} Field */

/** @type {Field[]} */
const ofEntries = [
  {
    name: "verdict",
    title: "Verdict",
    choices: ["verified", "fallback", "inconclusive", "unsupported", "skipped", "refused"],
  },
  {
    name: "proof",
    title: "Proof",
    choices: ["proved", "not_proved", "over_budget", "unsupported", "not_tried"],
  },
  {
    name: "smoke_test",
    title: "Smoke test",
    choices: ["pending", "passed", "failed", "no_device", "not_run"],
  },
  {
    name: "side_by_side",
    title: "Side by side",
    choices: ["agreed", "different", "inconclusive", "unsupported", "not_run"],
  },
  { name: "faulty", title: "Optimiser failed", choices: ["yes"] },
  { name: "obstacle", title: "Not verified for" },
  { name: "compiler", title: "Compiler" },
  { name: "pin", title: "Pin" },
];

/** @type {Field[]} */
const times = [
  { name: "since", title: "From", type: "datetime-local" },
  { name: "until", title: "Until", type: "datetime-local" },
];

/** @type {Field[]} */
const names = [
  { name: "text", title: "Name or digest" },
  { name: "project", title: "Project or application" },
];

/** @type {Record<ListKind, Field[]>} */
const fields = {
  shaders: [...names, ...ofEntries, ...times],
  requests: [
    ...names,
    { name: "result", title: "Result", choices: ["hit", "miss", "error"] },
    { name: "cause", title: "Cause of the miss", choices: Object.keys(causes) },
    { name: "traffic", title: "Asked by", choices: ["engine", "farm"] },
    { name: "job", title: "Job", type: "number" },
    ...ofEntries,
    ...times,
  ],
  pipelines: [
    { name: "application", title: "Application" },
    { name: "target", title: "Target" },
    { name: "result", title: "State", choices: ["built", "failed", "waiting"] },
    ...times,
  ],
};

/** @param {number} seconds of Unix time */
function localTime(seconds) {
  const time = new Date(seconds * 1000);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}

/**
 * @param {Field} field
 * @param {string} value as the address has it
 */
function control({ name, title, choices, type = "text" }, value) {
  const option = (/** @type {string} */ choice) =>
    element(
      "option",
      { value: choice },
      name === "cause" ? causes[choice][0] : choice.replaceAll("_", " "),
    );
  const input = choices
    ? element("select", { name }, element("option", { value: "" }, "any"), ...choices.map(option))
    : element("input", { name, type });
  input.value = type === "datetime-local" && value ? localTime(Number(value)) : value;
  return element("label", {}, title, input);
}

/**
 * @param {ListKind} kind
 * @param {Record<string, string>} filters
 */
export function filterForm(kind, { application = "", ...others }) {
  // A shader's application is its project, and the form has one field for both.
  /** @type {Record<string, string>} */
  const filters =
    kind === "pipelines" ? { ...others, application } : { project: application, ...others };
  const form = element(
    "form",
    { class: "filters", "aria-label": "Filters" },
    ...fields[kind].map((field) => control(field, filters[field.name] ?? "")),
    element("button", {}, "Apply"),
    element("a", { href: listAddress(kind) }, "Clear"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    /** @type {import("./links.js").Filters} */
    const chosen = { ...filters, offset: undefined };
    const typed = new FormData(form);
    for (const { name, type } of fields[kind]) {
      const value = `${typed.get(name)}`.trim();
      chosen[name] = type === "datetime-local" && value ? Date.parse(value) / 1000 : value;
    }
    location.hash = listAddress(kind, chosen);
  });
  const chosen = fields[kind].filter(({ name }) => filters[name]).map(({ title }) => title);
  const summary = chosen.length > 0 ? `Filters: ${chosen.join(", ").toLowerCase()}` : "Filters";
  const details = element("details", {}, element("summary", {}, summary), form);
  // On a phone the form would fill the first screen.
  details.open = matchMedia("(min-width: 48rem)").matches;
  return details;
}
