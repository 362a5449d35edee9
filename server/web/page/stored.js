// What the store's shaders have come to, and what made them.

import { count, percent, total } from "./format.js";
import { figureLink, listLink } from "./links.js";
import {
  box,
  card,
  code,
  empty,
  facts,
  linkTo,
  meter,
  name,
  note,
  shaderTable,
  table,
} from "./parts.js";

/** @param {Counts} counts */
const largestFirst = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]);

/**
 * @param {Counts} counts
 * @param {string} filter that takes their keys
 */
function countLinks(counts, filter) {
  const links = largestFirst(counts).map(([key, each]) =>
    listLink("shaders", { [filter]: key }, `${count(each)} ${key.replaceAll("_", " ")}`),
  );
  return links.length > 0 && box("files", ...links);
}

/** @param {Stored | undefined} stored */
export function proofsCard(stored) {
  const title = "Shaders in the store";
  if (!stored) return card(title, empty("The daemon is still reading its index"));
  const served = total(stored.proofs);
  const verified = stored.verdicts.verified ?? 0;
  if (total(stored.verdicts) === 0) return card(title, empty("The store is empty"));
  const obstacles = largestFirst(stored.obstacles).map(([obstacle, each]) => [
    name(obstacle),
    figureLink(each, "shaders", { obstacle }),
  ]);
  return card(
    title,
    box(
      "figure",
      figureLink(verified, "shaders", { verdict: "verified" }, percent(verified, served)),
    ),
    meter(verified / (served || 1)),
    box("quiet spaced", "are proved, with no pass left out"),
    facts([
      ["Verdicts", countLinks(stored.verdicts, "verdict")],
      ["Proofs", countLinks(stored.proofs, "proof")],
      ["Smoke tests", countLinks(stored.smoke_tests, "smoke_test")],
      ["Side by side", countLinks(stored.side_by_side_runs, "side_by_side")],
    ]),
    obstacles.length > 0 && table(["What stops the rest", "Shaders"], 1, obstacles),
  );
}

/** @param {Stats} stats */
export function compilersCard({ stored, uncached_commands = {} }) {
  const compilers = largestFirst(stored?.compilers ?? {}).map(([compiler, each]) => [
    name(compiler === "(none)" ? "None: sent as it is" : compiler),
    figureLink(each, "shaders", { compiler }),
  ]);
  const reasons = largestFirst(uncached_commands).map(([reason, each]) => [
    reason.replaceAll("_", " "),
    count(each),
  ]);
  return card(
    "Compilers",
    table(["Compiler", "Shaders"], 1, compilers, "The store is empty"),
    reasons.length > 0 && table(["Why the launcher did not cache", "Commands"], 1, reasons),
    reasons.length > 0 && note("These ran on the builds’ own machines, since the daemon started."),
  );
}

/** @param {Page | null} page */
export function costliestCard(page) {
  return card(
    "Costliest shaders",
    shaderTable(page?.rows ?? [], "The store is empty"),
    page !== null &&
      page.total > page.rows.length &&
      note(listLink("shaders", { sort: "cost" }, `All ${count(page.total)}, by cost`)),
  );
}

/** @param {Page | null} page */
export function faultsCard(page) {
  const rows = (page?.rows ?? []).map((shader) => [
    linkTo(shader),
    shader.culprit ? code(shader.culprit) : "not found",
  ]);
  return card(
    "Optimiser faults caught",
    table(["Shader", "Culprit"], 1, rows, "None in the store"),
    page !== null &&
      page.total > rows.length &&
      note(listLink("shaders", { faulty: "yes" }, `All ${count(page.total)} faults`)),
  );
}
