// Shows the view that the address names: #/?span=day, #/search?q=TEXT or #/shader/KEY.

import { ask } from "./api.js";
import { overviewView, spans } from "./overview.js";
import { element, note, shaderTable, titleOf } from "./parts.js";
import { shaderView } from "./shader.js";

const refreshMillis = 10000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const trouble = /** @type {HTMLElement} */ (document.getElementById("trouble"));
const searchBox = /** @type {HTMLInputElement} */ (document.querySelector("input"));
let latest = 0;
let isLoading = false;

/** @typedef {{title: string, parts: HTMLElement[]}} View */

function place() {
  const { pathname, searchParams } = new URL(`http://page/${location.hash.replace(/^#\/*/, "")}`);
  const key = /^\/shader\/([0-9a-f]{64})$/i.exec(pathname)?.[1];
  const partOfKey = !key && /^\/shader\/(.+)/.exec(pathname)?.[1];
  const query = pathname === "/search" ? searchParams.get("q") : partOfKey || null;
  return { key, query, span: spans.find((each) => each === searchParams.get("span")) ?? spans[0] };
}

/**
 * @param {string} query
 * @returns {Promise<View>}
 */
async function search(query) {
  /** @type {Found} */
  const { shaders, has_more } = await (
    await ask(`shaders?${new URLSearchParams({ q: query })}`)
  ).json();
  shaders.sort(
    (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }) || b.made_at - a.made_at,
  );
  const table = shaderTable(
    shaders,
    "None in this daemon’s store. A digest or key needs at least six digits.",
  );
  const more = has_more && note(`These are ${shaders.length} of more. Type more of the name.`);
  return {
    title: query,
    parts: [
      element("h1", {}, `Shaders that match “${query}”`),
      element("section", {}, table, more),
    ],
  };
}

/** @returns {Promise<View>} */
async function load() {
  const { key, query, span } = place();
  if (query) return search(query);
  if (!key)
    return {
      title: "",
      parts: overviewView(await (await ask(`overview?span=${span}`)).json(), span),
    };
  /** @type {Shader} */
  const shader = await (await ask(`shaders/${key}`)).json();
  return { title: titleOf(shader), parts: shaderView(shader) };
}

/** @param {boolean} isRefresh then a failure leaves the last figures standing */
async function show(isRefresh) {
  const turn = ++latest;
  isLoading = true;
  const view = await load().catch((/** @type {Error} */ error) => error);
  if (turn !== latest) return;
  isLoading = false;
  trouble.hidden = !(view instanceof Error);
  if (view instanceof Error) {
    trouble.textContent = `${isRefresh ? "These figures are old" : "Nothing to show"}: ${view.message}.`;
    if (!isRefresh) main.replaceChildren();
    return;
  }
  document.title = [view.title, "shadercache"].filter(Boolean).join(" · ");
  main.replaceChildren(...view.parts);
}

// Not while somebody is selecting text, or moving through the links by keyboard.
function refresh() {
  // Each request that a slow daemon has not answered holds one of its threads.
  if (isLoading) return;
  const { key, query } = place();
  const isInUse = getSelection()?.type === "Range" || main.querySelector(":focus-visible") !== null;
  if (!key && !query && !document.hidden && !isInUse) show(true);
}

function navigate() {
  searchBox.value = place().query ?? "";
  show(false);
}

searchBox.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  const hash = `#/search?${new URLSearchParams({ q: searchBox.value.trim() })}`;
  if (hash === location.hash) navigate();
  location.hash = hash;
});
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  navigate();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, refreshMillis);
navigate();
