// Asking, and keeping the cameras, watches and timeline up to date.

import { drawOn } from "./drawing.js";
import { Picture, box, byId, make, named, timeOfDay } from "./elements.js";
import { timeline } from "./timeline.js";

/** @typedef {import("./elements.js").Boxed} Boxed */
/** @typedef {{name: string, up: boolean, picture: string | null, tracks: Boxed[], areas: import("./elements.js").Area[]}} Camera */
/** @typedef {Boxed & {camera: string, time: string, snapshot: string | null}} Evidence */
/** @typedef {{status: string, text: string, confidence: number, source: string, took_ms: number, evidence: Evidence[]}} Reply */

/** @type {Map<string, {picture: Picture, badge: HTMLElement, button: HTMLButtonElement, element: HTMLElement}>} */
const cards = new Map();

/**
 * A browser refuses to fetch relative to an address that has a password in it.
 * @param {string} path
 */
const address = (path) => new URL(path, location.origin + location.pathname).href;

/**
 * Calls `show` again and again, while the page is in view. Returns a function that does so at once.
 * @template Data
 * @param {() => string} path
 * @param {number} milliseconds
 * @param {(data: Data) => unknown} show
 */
function follow(path, milliseconds, show) {
  const refresh = async () => {
    const response = await fetch(address(path()), { signal: AbortSignal.timeout(10_000) }).catch(() => null);
    const data = response?.ok ? await response.json().catch(() => null) : null;
    byId("lost", HTMLElement).hidden = data !== null;
    if (data !== null) await show(data);
  };
  const again = async () => {
    if (!document.hidden) await refresh();
    setTimeout(again, milliseconds);
  };
  again();
  return refresh;
}

/** @param {string} name */
function cardFor(name) {
  const [picture, badge, button] = [new Picture(`The ${name} camera`), make("span", "badge bad", "down"), make("button", "", "Draw a zone or line")];
  button.addEventListener("click", () => drawOn(name, picture.image.src));
  return { picture, badge, button, element: make("figure", "", picture.element, make("figcaption", "", make("b", "", name), badge, button)) };
}

/** @param {Camera} camera */
async function showCamera({ name, up, picture: id, tracks, areas }) {
  const { picture, badge, button } = cards.get(name) ?? cardFor(name);
  const source = address(`api/cameras/${name}/picture?${id}`);
  if (id !== null && picture.image.src !== source) {
    // The boxes wait for their picture.
    picture.image.src = source;
    await picture.image.decode().catch(() => null);
  }
  if (id === null) picture.element.classList.add("empty");
  picture.element.classList.toggle("down", !up);
  picture.marks.replaceChildren(...areas.flatMap(named), ...tracks.map(box));
  [badge.hidden, button.disabled] = [up, id === null];
}

/** @param {{node: string, cameras: Camera[]}} site */
function showCameras({ node, cameras }) {
  byId("node", HTMLElement).textContent = node;
  const [grid, names] = [byId("cameras", HTMLElement), cameras.map(({ name }) => name)];
  if (names.join() !== [...cards.keys()].join() || names.length === 0) {
    cards.clear();
    names.forEach((name) => cards.set(name, cardFor(name)));
    const figures = [...cards.values()].map(({ element }) => element);
    grid.replaceChildren(...(names.length > 0 ? figures : [make("p", "faint", "Add a [[camera]] to the config, and reload eyewitness.")]));
  }
  return Promise.all(cameras.map(showCamera));
}

/** @param {{name: string, question: string, state: string, text: string}[]} watches */
function showWatches(watches) {
  const rows = watches.map(({ name, question, state, text }) =>
    make("li", "", make("div", "heading", make("b", "", name), make("span", `badge ${state}`, state)), make("p", "", question), make("p", "faint", text)),
  );
  const list = byId("watches", HTMLElement);
  const fresh = make("ul", "", ...(rows.length > 0 ? rows : [make("li", "faint", "Add a [[watch]] to the config, or set one over MQTT.")]));
  // Replacing what has not changed would undo a selection.
  if (fresh.textContent !== list.textContent) list.replaceChildren(...fresh.children);
}

/** @param {Evidence[]} items All from one frame. */
function exhibit(items) {
  const { camera, time, snapshot } = items[0];
  const picture = new Picture(`${items.map(({ label }) => label).join(", ")} on the ${camera} camera`);
  // A link is written for other machines, and this one may know the daemon by another name.
  const link = snapshot && cards.has(camera) ? address(snapshot.slice(snapshot.lastIndexOf("snapshots/"))) : snapshot;
  if (link) picture.image.src = link;
  picture.marks.append(...items.map(box));
  return make("figure", "", picture.element, make("figcaption", "faint", `${camera}, ${timeOfDay(time)}`));
}

/** @param {Evidence[]} evidence */
function byFrame(evidence) {
  /** @param {Evidence} item */
  const frame = ({ camera, time }) => `${camera} ${time}`;
  return [...new Set(evidence.map(frame))].map((key) => evidence.filter((item) => frame(item) === key));
}

/** @param {Reply} reply */
function showReply({ status, text, confidence, source, took_ms, evidence }) {
  const facts = confidence > 0 ? ` ${Math.round(100 * confidence)}% sure, from ${source === "model" ? "the network" : "what was tracked"}, in ${Math.ceil(took_ms)} ms` : "";
  byId("answer", HTMLElement).replaceChildren(
    make("p", "sentence", text),
    make("p", "faint", make("span", `badge ${status}`, status), facts),
    make("div", "evidence", ...byFrame(evidence).map(exhibit)),
  );
}

let asked = 0;
byId("ask", HTMLFormElement).addEventListener("submit", async (event) => {
  event.preventDefault();
  const [turn, body] = [++asked, JSON.stringify({ question: byId("question", HTMLInputElement).value })];
  const failure = { status: "error", text: "The daemon did not reply.", confidence: 0, source: "", took_ms: 0, evidence: [] };
  const reply = await fetch(address("api/ask"), { method: "POST", body })
    .then((response) => response.json())
    .catch(() => failure);
  if (turn === asked) showReply(reply);
});

const reach = byId("reach", HTMLSelectElement);
/** @param {{cameras: import("./timeline.js").Past[]}} past */
const showTimeline = ({ cameras }) => byId("timeline", HTMLElement).replaceChildren(...timeline(cameras));
follow(() => "api/cameras", 500, showCameras);
follow(() => "api/watches", 1000, showWatches);
reach.addEventListener("change", follow(() => `api/timeline?window=${reach.value}`, 5000, showTimeline));
