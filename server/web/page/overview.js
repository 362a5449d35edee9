// The first view: whether the cache helps, and why not.

import { command } from "./commands.js";
import { jobsCard, pipelinesCard } from "./farm.js";
import { bytes, causes, count, counted, date, duration, percent, sum, total } from "./format.js";
import { hitChart } from "./hit_chart.js";
import { figureLink, listLink } from "./links.js";
import { box, card, element, empty, facts, meter, name, note, table } from "./parts.js";
import { compilersCard, costliestCard, faultsCard, proofsCard } from "./stored.js";

export const spans = ["hour", "day", "month"];

/** @type {Record<string, string>} */
const stepTitles = {
  lookup: "Looking up a batch",
  miss: "A miss, in all",
  shared_tier: "Asking the shared tier",
  queue: "Waiting for a worker",
  front_end: "Compiling source",
  optimise: "Optimising",
  prove: "Proving",
  verify: "Checking on the GPU",
  store: "Storing",
};

/** @param {Requests[]} rows */
function tally(rows) {
  const hits = sum(rows.map((row) => total(row.hits)));
  const misses = sum(rows.map((row) => total(row.misses)));
  return {
    hits,
    misses,
    errors: sum(rows.map((row) => row.errors)),
    rate: percent(hits, hits + misses),
  };
}

/** @param {Requests[]} rows */
const ofEngines = (rows) => rows.filter((row) => row.traffic === "TRAFFIC_ENGINE");

/**
 * @param {Stats} stats
 * @param {string} span
 */
function heading(stats, span) {
  const link = (/** @type {string} */ each) =>
    element(
      "a",
      { href: `#/?span=${each}`, ...(each === span && { "aria-current": "page" }) },
      each[0].toUpperCase() + each.slice(1),
    );
  const about = [
    `Version ${stats.version}`,
    `up ${duration(stats.uptime_seconds)}`,
    stats.device?.name,
  ];
  return box(
    "heading",
    box("", element("h1", {}, `The last ${span}`), box("quiet", about.filter(Boolean).join(" · "))),
    element("nav", { "aria-label": "Time span" }, ...spans.map(link)),
  );
}

/** @param {Stats} stats */
function notices(stats) {
  const { store } = stats;
  const texts = [
    store?.journal_lost_at &&
      `The journal was lost on ${date(store.journal_lost_at)}. Withdrawals and pins from before then may be forgotten.`,
    store?.journal_error && `Withdrawals, pins and jobs cannot be recorded: ${store.journal_error}`,
    store?.cache_error && `New entries cannot be stored: ${store.cache_error}`,
    store?.damage_found &&
      `The store was found damaged ${counted(store.damage_found, "time")}. The latest: ${store.last_damage}`,
    stats.refused_connections > 0 &&
      `The daemon has refused ${counted(stats.refused_connections, "connection")}, since too many were open.`,
    !stats.device && `Shaders are proved, but not smoke-tested: ${stats.no_device_reason}`,
    stats.failed_audits > 0 &&
      `${counted(stats.failed_audits, "proved shader")} differed in an audit. See the daemon’s log.`,
    ...[stats.shared_tier?.link, stats.valkey].map(
      (link) => link && !link.up && `${link.name} is away: ${link.reason}`,
    ),
    stats.access_error &&
      `The access file is faulty, so its last sound version holds: ${stats.access_error}`,
    stats.sandbox_gap && `Workers are not fully confined: ${stats.sandbox_gap}`,
  ];
  return texts.flatMap((text) => (text ? [element("p", { class: "notice warn" }, text)] : []));
}

/** @param {Overview} overview */
function tiles({ activity, stats, points }) {
  const asked = { traffic: "engine", since: points[0].start };
  const rows = ofEngines(activity.requests);
  const { hits, misses, errors, rate } = tally(rows);
  const saved = sum(rows.map((row) => row.saved_micros)) + activity.locally_saved_micros;
  const local = activity.local_hits;
  return box(
    "tiles",
    card(
      "Engines’ hit rate",
      box(
        `figure ${hits < misses ? "warn" : ""}`,
        figureLink(hits + misses, "requests", asked, rate),
      ),
      note(
        figureLink(hits, "requests", { ...asked, result: "hit" }, counted(hits, "hit")),
        ", ",
        figureLink(
          misses,
          "requests",
          { ...asked, result: "miss" },
          counted(misses, "miss", "misses"),
        ),
        ", ",
        figureLink(errors, "requests", { ...asked, result: "error" }, counted(errors, "error")),
      ),
    ),
    card(
      "Hits in local caches",
      box("figure", count(local)),
      note(
        local > 0
          ? `${percent(hits + local, hits + local + misses)} hit rate with these`
          : "As clients report them",
      ),
    ),
    card(
      "Compile time saved",
      box(
        "figure",
        figureLink(
          hits,
          "requests",
          { ...asked, result: "hit", sort: "cost" },
          duration(saved / 1e6),
        ),
      ),
      note(`and ${bytes(sum(rows.map((row) => row.saved_bytes)))} of uploads`),
    ),
    card(
      "Storage",
      box(
        "figure",
        figureLink(stats.entries, "shaders", { sort: "size" }, bytes(stats.disk_bytes)),
      ),
      meter(stats.disk_bytes / stats.max_disk_bytes),
      note(
        `of ${bytes(stats.max_disk_bytes)}`,
        stats.stored ? `, for ${counted(total(stats.stored.verdicts), "shader")}` : "",
      ),
    ),
  );
}

/**
 * @param {Point[]} points
 * @param {string} span
 */
function history(points, span) {
  if (points.some(({ hits, misses }) => hits + misses > 0))
    return card("Hit rate", hitChart(points, span));
  return card(
    "Hit rate",
    box(
      "empty",
      `No engine has asked for a shader in the last ${span}.`,
      note("Try ", command("compile", "shaders", "-o", "out")),
    ),
  );
}

/** @param {Overview} overview */
function missCauses({ activity, points }) {
  const asked = { traffic: "engine", since: points[0].start };
  const rows = ofEngines(activity.requests);
  const all = tally(rows).misses;
  const options = Object.entries(activity.changed_options)
    .sort((a, b) => b[1] - a[1])
    .map(([option]) => option);
  const bars = Object.entries(causes)
    .map(([cause, [title, meaning]]) => ({
      cause,
      title,
      meaning:
        cause === "other_options" ? `${meaning} They differed in: ${options.join(", ")}.` : meaning,
      misses: sum(rows.map((row) => row.misses[cause] ?? 0)),
    }))
    .filter(({ misses }) => misses > 0)
    .sort((a, b) => b.misses - a.misses)
    .map(({ cause, title, meaning, misses }) =>
      box(
        "cause",
        box(
          "heading",
          listLink("requests", { ...asked, cause }, title),
          box("", `${count(misses)} · ${percent(misses, all)}`),
        ),
        meter(misses / all, "misses"),
        box("quiet", meaning),
      ),
    );
  return card("Why engines missed", ...(bars.length > 0 ? bars : [empty("No misses")]));
}

/** @param {Overview} overview */
function projects({ activity: { requests }, points }) {
  const rows = [...new Set(requests.map((row) => row.project))]
    .map((project) => {
      const own = requests.filter((row) => row.project === project);
      const engines = tally(ofEngines(own));
      const all = tally(own);
      const asked = engines.hits + engines.misses + engines.errors;
      return { project, engines, asked, farm: all.hits + all.misses + all.errors - asked };
    })
    .sort((a, b) => b.asked - a.asked || b.farm - a.farm)
    .map(({ project, engines, asked, farm }) => {
      // Lists know by name the projects that the counts put together.
      const whose = { project: project === "(other)" ? "" : project };
      const recent = { ...whose, since: points[0].start };
      return [
        name(listLink("shaders", whose, project)),
        engines.rate,
        figureLink(asked, "requests", { ...recent, traffic: "engine" }),
        figureLink(engines.misses, "requests", { ...recent, traffic: "engine", result: "miss" }),
        figureLink(farm, "requests", { ...recent, traffic: "farm" }),
      ];
    });
  return card(
    "Projects",
    table(["Project", "Hit rate", "Asked", "Missed", "Farm"], 4, rows, "No requests"),
    rows.length > 0 && note("Farms’ requests and pre-warming count in the last column alone."),
  );
}

/** @param {Overview["steps"]} steps */
function latency(steps) {
  const rows = steps.map((row) => [
    stepTitles[row.step],
    count(row.count),
    duration(row.median),
    duration(row.p99),
  ]);
  return card(
    "Latency",
    table(["Step", "Times", "Median", "99%"], 3, rows, "Nothing has been timed"),
    rows.length > 0 &&
      note(
        "Estimated from a histogram, so up to 2.5 times off. ",
        listLink("requests", { result: "miss", sort: "cost" }, "The slowest misses"),
      ),
  );
}

/** @param {Stats} stats */
function daemon(stats) {
  const waiting = stats.smoke_tests_waiting;
  const full = stats.turned_away;
  return card(
    "Since the daemon started",
    facts([
      ["Workers", `${stats.running} of ${stats.workers} busy, ${count(stats.queued)} queued`],
      [
        "Smoke tests",
        stats.device &&
          figureLink(waiting, "shaders", { smoke_test: "pending" }, `${count(waiting)} waiting`),
      ],
      [
        "Queue full",
        full > 0 && listLink("requests", { cause: "queue_full" }, counted(full, "time")),
      ],
      ["Evictions", count(stats.evictions)],
      ["Workers lost", count(stats.worker_restarts)],
      ["Toolchain", stats.toolchains[0].version],
    ]),
  );
}

/**
 * @param {Overview} overview
 * @param {string} span
 */
export function overviewView(overview, span) {
  const { stats } = overview;
  return [
    heading(stats, span),
    ...notices(stats),
    tiles(overview),
    history(overview.points, span),
    box(
      "columns",
      missCauses(overview),
      projects(overview),
      proofsCard(stats.stored),
      faultsCard(overview.faulty),
      jobsCard(overview.jobs),
      pipelinesCard(stats.pipelines),
      costliestCard(overview.costliest),
      compilersCard(stats),
      latency(overview.steps),
      daemon(stats),
    ),
  ];
}
