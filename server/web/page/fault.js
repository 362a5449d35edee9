// A caught fault of the optimiser, which the daemon makes happen again when it is looked at.

import { apiUrl, ask, askJson, Refusal } from "./api.js";
import { command } from "./commands.js";
import { bytes } from "./format.js";
import { box, card, code, element, facts, note } from "./parts.js";

const retryMillis = 1000;
const shownAsText = {
  "differences.txt": "Values that differ",
  "command.sh": "What makes it happen",
};

/** @param {string} url */
function pictures(url) {
  const captions = ["Reference", "Optimised", "Differences, in red"].map((text) => box("", text));
  return element(
    "figure",
    {},
    element("img", {
      src: url,
      alt: "What the reference and the optimised shader drew, and where they differ",
    }),
    element("figcaption", { class: "quiet" }, ...captions),
  );
}

/** @param {string} key */
async function evidence(key) {
  const folder = `shaders/${key}/reproducer`;
  /** @type {Counts} */
  const sizes = await askJson(folder);
  const parts = [];
  if ("comparison.png" in sizes) parts.push(pictures(apiUrl(`${folder}/comparison.png`)));
  for (const [file, title] of Object.entries(shownAsText)) {
    if (file in sizes)
      parts.push(
        element("h3", {}, title),
        element("pre", {}, await (await ask(`${folder}/${file}`)).text()),
      );
  }
  const links = Object.entries(sizes).map(([file, size]) =>
    element("a", { href: apiUrl(`${folder}/${file}`), download: file }, `${file} (${bytes(size)})`),
  );
  return box(
    "",
    ...parts,
    element("h3", {}, "The reproducer, for a report to SPIRV-Tools"),
    box("files", ...links),
    note("Or all at once: ", command("explain", key, "--repro", "reproducer")),
  );
}

/** @param {Shader} shader */
export function faultCard(shader) {
  const pending = note("Making it happen again…");
  const show = () =>
    evidence(shader.key).then(
      (shown) => pending.replaceWith(shown),
      (error) => {
        const isBusy = error instanceof Refusal && error.status === 503;
        if (!isBusy) pending.replaceChildren(`There is no reproducer: ${error.message}`);
        else if (pending.isConnected) setTimeout(show, retryMillis);
      },
    );
  show();
  return card(
    "The optimiser failed on this shader",
    facts([
      ["Culprit", shader.culprit ? code(shader.culprit) : "Not found"],
      ["What happened", shader.message],
      [
        "Served",
        shader.report.optimised_bytes > 0 && shader.evidence.proof === "proved"
          ? "What the other passes made"
          : "The reference",
      ],
    ]),
    pending,
  );
}
