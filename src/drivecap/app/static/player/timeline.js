// The part of a source that the timeline shows, with its ruler and its events.
import { $, clock, el } from "../dom.js";
import { unfilmedStretches } from "./footage.js";
import { View, hatched, write } from "./lanes.js";
import { now, seek } from "./playback.js";
import { drawRisk, riskAt } from "./risk.js";
import { followSpeed, speedAt } from "./speed.js";

const FIRST_S = 120;
const LEAST_S = 4;
const TICKS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const TICK_PX = 64;
const [ROWS, COLUMNS] = [3, 100];
let source = null;
let view = new View(0, 1);
let [chosen, choose] = [null, () => {}];

function look(start, wanted) {
  const duration = source?.duration_s ?? 1;
  const width = Math.min(duration, Math.max(LEAST_S, wanted));
  view = new View(Math.max(0, Math.min(start, duration - width)), width);
  Object.assign($("seek"), { min: view.from.toFixed(2), max: view.to });
  $("shown-time").textContent = width < duration ? `${clock(view.from)} – ${clock(view.to)}` : "";
  [$("zoom-in").disabled, $("zoom-out").disabled] = [width <= LEAST_S, width >= duration];
  drawTimeline();
}

export function drawTimeline() {
  $("ruler").replaceChildren(...(source ? [...hatched(unfilmedStretches(source), view), ...ticks()] : []));
  $("marks").replaceChildren(...(source ? [...hatched(source.unknown_stretches, view), ...marks()] : []));
  drawRisk(source, view);
}

function ticks() {
  const leastS = (view.width * TICK_PX) / $("timeline").clientWidth;
  const step = TICKS_S.find((each) => each >= leastS) ?? view.width;
  // The last tick leaves room for its label.
  const [first, last] = [Math.ceil(view.from / step), view.to - leastS / 2];
  const times = Array.from({ length: Math.floor(last / step) - first + 1 }, (_, place) => (first + place) * step);
  return times.map((time) => view.place(el("time", {}, clock(time).slice(0, -2)), { start_s: time, end_s: time + step }));
}

// Of the events that would cover one another, only the chosen or else the riskiest is drawn.
function marks() {
  const weight = (event) => (event === chosen ? 2 : event.verdict === "rejected" ? -1 : (event.risk ?? 0));
  const cells = new Map();
  for (const [place, event] of source.events.entries()) {
    if (!view.shows(event)) continue;
    const row = place % ROWS;
    const cell = Math.floor(view.x(event.start_s) * COLUMNS) * ROWS + row;
    if (!cells.has(cell) || weight(event) > weight(cells.get(cell).event)) cells.set(cell, { event, row });
  }
  return [...cells.values()].map(({ event, row }) => {
    const node = el("div", { className: `mark ${event.verdict} ${event === chosen ? "chosen" : ""}`, title: event.sentence, onclick: () => choose(event) });
    node.style.setProperty("--row", row);
    return view.place(node, event);
  });
}

export function startTimeline(next, time = 0) {
  source = next;
  if (source) $("lanes").classList.toggle("fixed", source.is_fixed_camera);
  look(time - FIRST_S / 2, FIRST_S);
}

export const zoom = (factor) => look(now() - (now() - view.from) * factor, view.width * factor);

export function markTimeline(event, onChoice) {
  [chosen, choose] = [event, onChoice];
  drawTimeline();
}

// Called for every frame drawn.
export function followTimeline(stretch) {
  if (source && (now() < view.from - 0.1 || now() > view.to + 0.1)) look(now() - view.width / 4, view.width);
  Object.assign($("seek"), { value: now(), ariaValueText: clock(now()) });
  $("stretch").hidden = !source || !view.shows(stretch);
  view.place($("stretch"), stretch);
  followSpeed(source, view, now());
  write($("speed"), source ? speedAt(source, now()) : "");
  write($("risk"), source ? riskAt(now()) : "");
}

$("seek").oninput = () => seek(Number($("seek").value));
$("zoom-in").onclick = () => zoom(0.5);
$("zoom-out").onclick = () => zoom(2);
new ResizeObserver(drawTimeline).observe($("timeline"));
