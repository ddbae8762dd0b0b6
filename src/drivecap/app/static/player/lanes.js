// What the timeline's lanes share.
import { el, placeAlong } from "../dom.js";

// A smaller share of the timeline between two hatched stretches would not be seen.
const LEAST_GAP = 1 / 500;

// The part of a source that the timeline shows.
export class View {
  constructor(from, width) {
    Object.assign(this, { from, width, to: from + width });
  }

  // A time's place, from 0 at the left to 1 at the right.
  x = (time) => Number(((time - this.from) / this.width).toFixed(5));
  shows = ({ start_s, end_s }) => end_s >= this.from && start_s <= this.to;
  place = (node, { start_s, end_s }) => placeAlong(node, Math.max(-0.01, this.x(start_s)), Math.min(1.01, this.x(end_s)));
}

// Stretches in which something is unknown. Those that have the room show the words.
export function hatched(stretches, view, words = "") {
  const merged = [];
  for (const { start_s, end_s } of stretches.filter(view.shows).sort((one, other) => one.start_s - other.start_s)) {
    const last = merged.at(-1);
    if (last && start_s - last.end_s < LEAST_GAP * view.width) last.end_s = Math.max(last.end_s, end_s);
    else merged.push({ start_s, end_s });
  }
  return merged.map((stretch) => view.place(el("div", { className: "unknown" }, el("span", {}, words)), stretch));
}

// For texts that are set at every frame drawn.
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
