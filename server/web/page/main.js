// Shows the view that the address names: #/?span=day, #/shader/KEY, #/jobs, or a list with its
// filters, such as #/requests?cause=evicted.

import { ask, askJson } from "./api.js";
import { learnServer } from "./commands.js";
import { jobTable } from "./farm.js";
import { listAddress } from "./links.js";
import { listView } from "./list.js";
import { overviewView, spans } from "./overview.js";
import { element, titleOf } from "./parts.js";
import { shaderView } from "./shader.js";

const refreshMillis = 5000;
const patienceMillis = 3000;
/** @type {ListKind[]} */
const listKinds = ["shaders", "requests", "pipelines"];
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const trouble = /** @type {HTMLElement} */ (document.getElementById("trouble"));
const searchBox = /** @type {HTMLInputElement} */ (document.querySelector("input"));
let latest = 0;
let isAsking = false;
let shownAt = new Date();

function place() {
  const { pathname, searchParams } = new URL(`http://page/${location.hash.replace(/^#\/*/, "")}`);
  return { path: pathname.slice(1), filters: Object.fromEntries(searchParams) };
}

/** @returns {Promise<View>} */
async function load() {
  const { path, filters } = place();
  await learnServer();
  const kind = listKinds.find((each) => each === path);
  if (kind) return listView(kind, filters);
  if (path === "jobs") {
    const jobs = element("section", {}, jobTable(await askJson("jobs")));
    return { title: "Jobs", parts: [element("h1", {}, "Farm jobs"), jobs] };
  }
  const key = /^shader\/(.+)/.exec(path)?.[1];
  if (!key) {
    const span = spans.find((each) => each === filters.span) ?? spans[0];
    return { title: "", parts: overviewView(await askJson(`overview?span=${span}`), span) };
  }
  if (!/^[0-9a-f]{64}$/i.test(key)) return listView("shaders", { text: key });
  /** @type {Shader} */
  const shader = await askJson(`shaders/${key}`);
  return { title: titleOf(shader), parts: shaderView(shader) };
}

/** @param {string} cause */
function warn(cause) {
  const since = shownAt.toLocaleTimeString(undefined, { timeStyle: "short" });
  trouble.textContent = main.querySelector("h1")
    ? `These figures are old, from ${since}: ${cause}.`
    : `Nothing to show: ${cause}.`;
  trouble.hidden = false;
}

/**
 * Says so if the daemon is slow, since a frozen one never fails a request.
 * @template Answer
 * @param {() => Promise<Answer>} question
 * @returns {Promise<Answer | Error | undefined>} nothing if a later question has been asked
 */
async function watched(question) {
  const turn = ++latest;
  isAsking = true;
  const timer = setTimeout(
    () => turn === latest && warn("the daemon does not answer"),
    patienceMillis,
  );
  const answer = await question().catch((/** @type {Error} */ error) => error);
  clearTimeout(timer);
  if (turn !== latest) return undefined;
  isAsking = false;
  return answer;
}

/** @param {View} view */
function draw(view) {
  trouble.hidden = true;
  shownAt = new Date();
  document.title = [view.title, "shadercache"].filter(Boolean).join(" · ");
  main.replaceChildren(...view.parts);
}

async function refresh() {
  // Each request that a slow daemon has not answered holds one of its threads.
  if (isAsking || document.hidden) return;
  // Nothing moves under somebody who is selecting text, or going through the links by keyboard.
  const isInUse = () =>
    getSelection()?.type === "Range" || main.querySelector(":focus-visible") !== null;
  const { path } = place();
  const reloads = (path === "" || path === "jobs" || !main.querySelector("h1")) && !isInUse();
  /** @type {() => Promise<View | Response>} */
  const question = reloads ? load : () => ask("daemon");
  const answer = await watched(question);
  if (answer instanceof Error) warn(answer.message);
  else if (answer && main.querySelector("h1")) trouble.hidden = true;
  if (answer && "parts" in answer && !isInUse()) draw(answer);
}

// Back returns to the same scroll position, with the same link in focus.
function rememberPlace() {
  const focused = document.activeElement;
  const link = [...main.querySelectorAll("a")].indexOf(/** @type {HTMLAnchorElement} */ (focused));
  history.replaceState({ scroll: scrollY, link }, "");
}

async function navigate() {
  const { path, filters } = place();
  const { state } = history;
  const focused = document.activeElement;
  const control = main.contains(focused) && (focused?.id || focused?.getAttribute("name"));
  searchBox.value = filters.text ?? "";
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.getAttribute("href") === `#/${path}` ? "page" : null;
  const view = await watched(load);
  if (view instanceof Error) {
    main.replaceChildren();
    warn(view.message);
  } else if (view) {
    draw(view);
    scrollTo(0, state?.scroll ?? 0);
    /** @type {HTMLElement | null} */
    const same = control ? main.querySelector(`#${control}, [name=${control}]`) : null;
    (main.querySelectorAll("a")[state?.link] ?? same ?? main).focus({ preventScroll: true });
  }
}

searchBox.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  rememberPlace();
  const hash = listAddress("shaders", { text: searchBox.value.trim(), sort: "name" });
  if (hash === location.hash) navigate();
  location.hash = hash;
});
history.scrollRestoration = "manual";
addEventListener("click", rememberPlace, { capture: true });
addEventListener("hashchange", navigate);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, refreshMillis);
navigate();
