// The part of a source that the timeline shows, and what lies on it.
import { $, clock, el, placeAlong } from "../dom.js";
import { now, seek } from "./playback.js";

const FIRST_S = 120;
const LEAST_S = 4;
let [duration, from, width] = [1, 0, 1];
let marks = [];

const placed = (node, { start_s, end_s }) => placeAlong(node, (start_s - from) / width, (end_s - from) / width);

function look(start, wanted) {
  width = Math.min(duration, Math.max(LEAST_S, wanted));
  from = Math.max(0, Math.min(start, duration - width));
  Object.assign($("seek"), { min: from.toFixed(2), max: from + width });
  $("shown-time").textContent = width < duration ? `${clock(from)} – ${clock(from + width)}` : "";
  [$("zoom-in").disabled, $("zoom-out").disabled] = [width <= LEAST_S, width >= duration];
  const inSight = marks.filter(({ start_s, end_s }) => end_s >= from && start_s <= from + width);
  $("marks").replaceChildren(...inSight.map((mark) => placed(mark.node, mark)));
}

export function startTimeline(source, time) {
  [duration, marks] = [source.duration_s, []];
  look(time - FIRST_S / 2, FIRST_S);
}

export const zoom = (factor) => look(now() - (now() - from) * factor, width * factor);

export function markTimeline(events, unknown, chosen, choose) {
  const ofEvent = (event, place) => {
    const node = el("div", { className: `${event.verdict} ${event === chosen ? "chosen" : ""}`, title: event.sentence, onclick: () => choose(event) });
    node.style.top = `${2 + 9 * (place % 3)}px`;
    return { ...event, node };
  };
  marks = [...unknown.map((stretch) => ({ ...stretch, node: el("div", { className: "unknown" }) })), ...events.map(ofEvent)];
  look(from, width);
}

export function followTimeline(stretch) {
  if (width < duration && (now() < from - 0.1 || now() > from + width + 0.1)) look(now() - width / 4, width);
  $("seek").value = now();
  placed($("stretch"), stretch);
}

$("seek").oninput = () => seek(Number($("seek").value));
$("zoom-in").onclick = () => zoom(0.5);
$("zoom-out").onclick = () => zoom(2);
