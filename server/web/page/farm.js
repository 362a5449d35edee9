// The farm's jobs and native pipelines.

import { count, words } from "./format.js";
import { figureLink, listLink } from "./links.js";
import { box, card, element, meter, name, note, table } from "./parts.js";

const jobsOnTheOverview = 8;

/** @param {Job} job */
function jobRow(job) {
  const failed = job.failed + job.pipelines_failed;
  const good = job.cached + job.compiled + job.pipelines_built;
  const all = job.shaders + job.pipelines_built + job.pipelines_failed + job.pipelines_waiting;
  const state = words(job.state, "JOB_STATE_");
  const filters = { job: job.number };
  return [
    name(
      listLink("requests", filters, `${job.number}. ${job.spec.name}`),
      box("quiet", job.spec.project),
    ),
    box(
      "",
      box(failed > 0 ? "bad" : "", failed > 0 && state === "done" ? "failed" : state),
      meter(good / (all || 1), "", failed / (all || 1)),
      box("quiet", `${count(good + failed)} of ${count(all)}`),
    ),
    figureLink(job.compiled, "requests", { ...filters, result: "miss" }),
    box(
      "",
      figureLink(job.failed, "requests", { ...filters, result: "error" }),
      job.pipelines_failed > 0 &&
        box(
          "",
          listLink("pipelines", { result: "failed" }, `${count(job.pipelines_failed)} pipelines`),
        ),
    ),
  ];
}

/** @param {Job[]} jobs */
export const jobTable = (jobs) =>
  table(
    ["Job", "State", "Compiled", "Failed"],
    2,
    jobs.map(jobRow),
    "No jobs. “shadercache prewarm” starts one.",
  );

/** @param {Job[]} jobs */
export function jobsCard(jobs) {
  return card(
    "Farm jobs",
    jobTable(jobs.slice(0, jobsOnTheOverview)),
    jobs.length > jobsOnTheOverview &&
      note(element("a", { href: "#/jobs" }, `All ${count(jobs.length)} jobs`)),
  );
}

/** @param {Pipelines[]} all */
export function pipelinesCard(all) {
  const rows = all.map((row) => {
    const filters = { application: row.application, target: row.target };
    return [
      name(listLink("pipelines", { application: row.application }, row.application)),
      name(row.target || "none", box(row.error ? "quiet bad" : "quiet", row.error || row.device)),
      figureLink(row.built, "pipelines", { ...filters, result: "built" }),
      figureLink(row.failed, "pipelines", { ...filters, result: "failed" }),
      figureLink(row.waiting, "pipelines", { ...filters, result: "waiting" }),
    ];
  });
  const unrecorded = new Set(
    all.flatMap((row) =>
      Object.entries(row.unrecorded).map(
        ([cause, each]) => `${row.application}: ${count(each)} not recorded, since ${cause}.`,
      ),
    ),
  );
  return card(
    "Native pipelines",
    table(
      ["Application", "Target", "Built", "Failed", "Waiting"],
      3,
      rows,
      "None. Play a game with SHADERCACHE_LAYER=1.",
    ),
    ...[...unrecorded].map((text) => note(text)),
  );
}
