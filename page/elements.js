// What the page is built from. Text only ever goes in as text.

/** @typedef {[number, number]} Point */
/** @typedef {{label: string, box: [number, number, number, number]}} Boxed */
/** @typedef {{name: string, points: Point[]}} Area */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, number>} shares Of its parent's size, by the name of the style.
 */
export function placed(element, shares) {
  for (const [name, share] of Object.entries(shares)) element.style.setProperty(name, `${100 * share}%`);
  return element;
}

/** @param {Boxed} item */
export function box({ label, box: [left, top, right, bottom] }) {
  const kind = `box ${top < 0.08 ? "high" : ""} ${bottom > 0.92 ? "low" : ""} ${left > 0.7 ? "right" : ""}`;
  // In a crowd, the names would hide the people.
  const name = label === "person" && right - left < 0.1 ? [] : [make("span", "", label)];
  return placed(Object.assign(make("div", kind, ...name), { title: label }), { left, top, width: right - left, height: bottom - top });
}

/** @param {Point[]} points */
export function outline(points) {
  const space = "http://www.w3.org/2000/svg";
  const [drawing, shape] = [document.createElementNS(space, "svg"), document.createElementNS(space, "polygon")];
  drawing.setAttribute("viewBox", "0 0 1 1");
  drawing.setAttribute("preserveAspectRatio", "none");
  shape.setAttribute("points", points.join(" "));
  drawing.append(shape);
  return drawing;
}

/** @param {Area} area */
export function named({ name, points }) {
  const [left, top] = points.reduce((best, point) => (point[0] < best[0] ? point : best));
  return [outline(points), placed(make("span", "tag", name), { left, top: Math.min(top, 0.92) })];
}

/** A picture with a layer for marks over it. It keeps its room while it has nothing to show. */
export class Picture {
  /** @param {string} description */
  constructor(description) {
    this.image = Object.assign(make("img", ""), { alt: description });
    this.marks = make("div", "marks");
    this.element = make("div", "picture empty", this.image, this.marks);
    this.image.addEventListener("load", () => this.element.classList.remove("empty"));
    this.image.addEventListener("error", () => this.element.classList.add("empty"));
  }
}

/** @param {string | number} time */
export function timeOfDay(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString() : date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
