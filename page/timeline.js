// Each camera's tracks and gaps, along a span.

import { make, placed, timeOfDay } from "./elements.js";

/** @typedef {{from: string, to: string, count?: number}} Span */
/** @typedef {{name: string, span: Span, began: string | null, gaps: Span[], lanes: {label: string, stays: Span[]}[]}} Past */

/** @param {Past[]} cameras */
export function timeline(cameras) {
  if (cameras.length === 0) return [];
  const [from, to] = [Date.parse(cameras[0].span.from), Date.parse(cameras[0].span.to)];
  /** @param {string} time */
  const share = (time) => Math.max(0, (Date.parse(time) - from) / (to - from));
  /** @type {(kind: string, what: string, span: Span) => HTMLElement} */
  const bar = (kind, what, span) => {
    const title = `${what}${(span.count ?? 1) > 1 ? ` ×${span.count}` : ""}: ${timeOfDay(span.from)} to ${timeOfDay(span.to)}`;
    return placed(Object.assign(make("div", kind), { title }), { left: share(span.from), width: share(span.to) - share(span.from) });
  };
  /** @type {(name: string, bars: HTMLElement[]) => HTMLElement} */
  const lane = (name, bars) => make("div", "lane", make("span", "faint", name), make("div", "strip", ...bars));

  const rows = cameras.flatMap(({ name, span, began, gaps, lanes }) => [
    make("h3", "", name),
    lane("watched", [...(began ? [bar("watched", "watched", { from: began, to: span.to })] : []), ...gaps.map((gap) => bar("gap", "gap", gap))]),
    ...lanes.map(({ label, stays }) => lane(label, [...stays.map((stay) => bar("stay", label, stay)), ...gaps.map((gap) => bar("unseen", "gap", gap))])),
  ]);
  const times = [timeOfDay(from), timeOfDay((from + to) / 2), "now"].map((time) => make("span", "", time));
  return [...rows, make("div", "lane", make("span", ""), make("div", "axis faint", ...times))];
}
