// One shader's view.

import { faultCard } from "./fault.js";
import { bytes, causes, count, date, duration } from "./format.js";
import { listLink } from "./links.js";
import { badge, box, card, code, element, facts, titleOf } from "./parts.js";
import { reflectionCard } from "./reflection.js";

/** @param {Shader["miss"]} miss */
function whyItMissed({ cause, changes, nearest_key }) {
  const list = (/** @type {string[]} */ values) => values.join(", ") || "not set";
  return box(
    "",
    causes[cause]?.[0] ?? "Not known",
    ...changes.map(({ option, was, now }) =>
      box(
        "",
        code(option),
        was.length + now.length === 0 ? " in another order" : ` was ${list(was)}, now ${list(now)}`,
      ),
    ),
    nearest_key &&
      box("", element("a", { href: `#/shader/${nearest_key}` }, "The entry that was nearest")),
  );
}

/** @param {Shader} shader */
function request(shader) {
  return card(
    "The request that made it",
    facts([
      [
        "Project",
        shader.project && listLink("shaders", { project: shader.project }, shader.project),
      ],
      ["Made", date(shader.time)],
      ["It missed as", whyItMissed(shader.miss)],
      ["Options", shader.options.join("\n") || "The defaults"],
      ["Input", listLink("shaders", { text: shader.inputs[0] }, code(shader.inputs[0]))],
      ["Key", code(shader.key)],
      [
        "Since then",
        listLink("requests", { text: shader.key }, "Who has asked for it, by which names"),
      ],
    ]),
  );
}

/** @param {Shader} shader */
function report({ report, input_bytes, has_fault, message }) {
  const optimised = report.optimised_bytes > 0 ? bytes(report.optimised_bytes) : "none";
  const passes = (/** @type {string[]} */ names) => names.length > 0 && code(names.join(" "));
  return card(
    "Report",
    facts([
      ["Verdict", !has_fault && message],
      ["Front end", report.front_end],
      ["Toolchain", report.toolchain],
      [
        "Size",
        `${bytes(input_bytes)} input, ${bytes(report.reference_bytes)} reference, ${optimised} optimised${report.unchanged ? " (unchanged)" : ""}`,
      ],
      ["Compiled in", duration(report.compile_micros / 1e6)],
      [report.legalized ? "Legalized by" : "Prepared by", passes(report.reference_passes)],
      ["Warnings", report.warnings.join("\n")],
    ]),
    report.passes.length > 0 &&
      element(
        "details",
        {},
        element("summary", {}, `${report.passes.length} passes`),
        passes(report.passes),
      ),
  );
}

/** @type {Record<string, string>} */
const checkTitles = {
  CHECK_KIND_SMOKE_TEST: "Smoke test",
  CHECK_KIND_SIDE_BY_SIDE: "Beside the reference",
  CHECK_KIND_COUNTEREXAMPLE_SEARCH: "The rejected result, beside the reference",
};

/** @param {Check} check */
function describeCheck(check) {
  const compares = check.kind !== "CHECK_KIND_SMOKE_TEST";
  return box(
    "cause",
    element("h3", {}, checkTitles[check.kind]),
    facts([
      ["Device", check.device && `${check.device.name}, ${check.device.driver}`],
      ["Found", check.reason || "Nothing wrong"],
      ["Took", duration(check.micros / 1e6)],
      [
        "Compared",
        compares && `${count(check.values_compared)} values in ${count(check.trials)} trials`,
      ],
      [
        "Coverage",
        check.blocks > 0 && `${count(check.blocks_covered)} of ${count(check.blocks)} blocks ran`,
      ],
      ["Note", check.note],
    ]),
  );
}

/** @param {Shader} shader */
function evidenceCard({ evidence, report }) {
  const state = (/** @type {string} */ name) => badge(name.replaceAll("_", " "));
  return card(
    "Evidence",
    facts([
      ["Proof", state(evidence.proof)],
      ["It stopped at", report.proof?.reason],
      ["Smoke test", state(evidence.smoke_test)],
      ["Why", evidence.smoke_test_reason],
      ["Side by side", state(evidence.side_by_side)],
    ]),
    ...report.checks.map(describeCheck),
  );
}

/** @param {Shader} shader */
export function shaderView(shader) {
  const heading = box("heading", element("h1", {}, titleOf(shader)), badge(shader.verdict));
  if (shader.verdict === "refused")
    return [
      heading,
      card("Why it was refused", element("pre", {}, shader.message)),
      request(shader),
    ];
  return [
    heading,
    ...(shader.has_fault ? [faultCard(shader)] : []),
    box(
      "columns",
      request(shader),
      report(shader),
      evidenceCard(shader),
      reflectionCard(shader.reflection),
    ),
  ];
}
