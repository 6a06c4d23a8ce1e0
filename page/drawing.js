// Drawing a zone or a line on a camera's picture, to get its config.

import { Picture, byId, make, outline, placed } from "./elements.js";

const dialog = byId("drawing", HTMLDialogElement);
const shape = byId("shape", HTMLSelectElement);
const name = byId("area-name", HTMLInputElement);
const toml = byId("toml", HTMLTextAreaElement);
const copy = byId("copy", HTMLButtonElement);
const board = new Picture("The picture to draw on");
let camera = "";
/** @type {import("./elements.js").Point[]} */
let points = [];

/** What is still wanted, if anything. The daemon would refuse what this does. */
function wanted() {
  const isLine = shape.value === "line";
  if (isLine && points.length < 3) return points.length < 2 ? "Tap each end of the line." : "Tap the side that counts as in.";
  if (points.length < 3) return "Tap the corners, around the ground that things stand on.";
  const [x, y] = points[0];
  const isFlat = points.slice(1).every(([a, b], at) => Math.abs((points[at][0] - x) * (b - y) - (points[at][1] - y) * (a - x)) < 1e-3);
  if (isFlat) return "Those points lie on one line. Undo, and tap further to the side.";
  return /[\p{L}\p{N}]/u.test(name.value) ? "" : "Give it a name.";
}

function redraw() {
  const isLine = shape.value === "line";
  const corners = points.map(([left, top]) => placed(make("div", "corner"), { left, top }));
  board.marks.replaceChildren(outline(isLine ? points.slice(0, 2) : points), ...corners);
  const written = points.map((point) => `[${point.join(", ")}]`);
  const keys = isLine ? `points = [${written.slice(0, 2).join(", ")}]\ninside = ${written[2]}` : `points = [${written.join(", ")}]`;
  const lack = wanted();
  // JSON's escapes are TOML's too.
  toml.value = lack ? "" : `[[camera.${shape.value}]]\nname = ${JSON.stringify(name.value.trim())}\n${keys}\n`;
  byId("hint", HTMLElement).textContent = lack || `Put this under the ${camera} camera in the config, and reload eyewitness.`;
  [copy.disabled, copy.textContent] = [lack !== "", "Copy"];
}

/**
 * @param {string} cameraName
 * @param {string} picture Its URL.
 */
export function drawOn(cameraName, picture) {
  [camera, points, board.image.src] = [cameraName, [], picture];
  byId("drawing-title", HTMLElement).textContent = `Draw on ${camera}`;
  redraw();
  dialog.showModal();
}

byId("board", HTMLElement).append(board.element);
board.element.addEventListener("click", ({ clientX, clientY }) => {
  const { left, top, width, height } = board.element.getBoundingClientRect();
  // Whoever is cut off by the picture's edge stands on that edge, which a finger cannot quite reach.
  /** @param {number} share */
  const snapped = (share) => (share < 0.025 ? 0 : share > 0.975 ? 1 : Number(share.toFixed(3)));
  points = [...points.slice(0, shape.value === "line" ? 2 : 255), [snapped((clientX - left) / width), snapped((clientY - top) / height)]];
  redraw();
});
shape.addEventListener("change", () => {
  points = [];
  redraw();
});
name.addEventListener("input", redraw);
byId("undo", HTMLElement).addEventListener("click", () => {
  points.pop();
  redraw();
});
byId("close", HTMLElement).addEventListener("click", () => dialog.close());
copy.addEventListener("click", () => {
  // The newer clipboard API is withheld from pages on plain HTTP.
  toml.select();
  if (document.execCommand("copy")) copy.textContent = "Copied";
});
