// A source's events, on the timeline and as a list, and people's verdicts on them.
import { json } from "./api.js";
import { $, clock, counted, el, fillSelect, onSubmit, placeAlong, reporting, spoken } from "./dom.js";
import { library, onLibraryChange, refreshLibrary } from "./library.js";
import { now, seek } from "./playback.js";

let source = null;
let chosen = 0;

export const chosenEvent = () => source?.events[chosen];

export function showEvents(next, time) {
  source = next;
  const gaps = source?.events.map((event) => Math.abs(event.time_s - time)) ?? [];
  chosen = gaps.indexOf(Math.min(...gaps));
  draw();
}

function draw() {
  const events = source?.events ?? [];
  const marks = events.map((event, place) => {
    const mark = el("div", { className: event.verdict });
    mark.style.top = `${6 + 8 * (place % 3)}px`;
    return placeAlong(mark, event.start_s / source.duration_s, event.end_s / source.duration_s);
  });
  const gaps = (source?.unknown_stretches ?? []).map((stretch) =>
    placeAlong(el("div", { className: "unknown" }), stretch.start_s / source.duration_s, stretch.end_s / source.duration_s),
  );
  $("marks").replaceChildren(...gaps, ...marks);
  const notes = source ? notesOn(source).map((note) => el("li", { className: "quiet" }, note)) : [];
  $("events").replaceChildren(...events.map(row), ...notes);
}

// What the list of events leaves out, so that a short list is not taken for a quiet drive.
function notesOn({ events, unknown_kinds, unknown_reasons, unknown_stretches }) {
  const named = (kinds) => kinds.map((kind) => spoken(kind).toLowerCase()).join(", ");
  const throughout = [...Map.groupBy(unknown_kinds, (kind) => unknown_reasons[kind])].map(
    ([reason, kinds]) => `Unknown here, since ${reason}: ${named(kinds)}.`,
  );
  const inParts = [...Map.groupBy(unknown_stretches, ({ reason, kinds }) => `since ${reason}: ${named(kinds)}`)].map(
    ([why, [first, ...others]]) => {
      const more = others.length ? ` and in ${counted(others.length, "more hatched part")}` : "";
      return `Unknown from ${clock(first.start_s)} to ${clock(first.end_s)}${more}, ${why}.`;
    },
  );
  return [...(events.length ? [] : ["No event was detected."]), ...throughout, ...inParts];
}

function row(event, place) {
  const button = (label, verdict) => el("button", { onclick: () => ((chosen = place), judge(verdict)) }, label);
  const verdict = el("span", { className: "verdict" }, event.detected ? event.verdict : "added");
  return el(
    "li",
    { className: `${event.verdict} ${place === chosen ? "chosen" : ""}` },
    el("button", { className: "go", onclick: () => choose(place) }, el("time", {}, clock(event.time_s)), " ", event.sentence),
    ...(event.verdict ? [verdict, button("Undo", null)] : [button("Accept", "accepted"), button("Reject", "rejected")]),
  );
}

function choose(place) {
  if (!source?.events[place]) return;
  chosen = place;
  seek(chosenEvent().start_s);
  draw();
}

export const stepEvent = (step) => choose(chosen + step);

async function send(path, options, chosenTime) {
  const own = source;
  own.events = await json(`sources/${own.id}/${path}`, options);
  if (own === source) chosenTime === undefined ? draw() : showEvents(own, chosenTime);
  await refreshLibrary();
}

export const judge = reporting(async (verdict) => {
  const event = chosenEvent();
  if (!event) return;
  const { kind, side, track_id, category, time_s, label_id, detected } = event;
  // To reject an event that a person added is to take it back.
  if (verdict === "accepted" || (verdict && detected)) await send("labels", { body: { verdict, kind, side, track_id, category, time_s } });
  else if (label_id !== null) await send(`labels/${label_id}`, { method: "DELETE" });
});

export const addEvent = reporting(async () => {
  if (!source) return;
  const time_s = Math.round(Math.min(now(), source.duration_s) * 100) / 100;
  const body = { verdict: "accepted", kind: $("new-kind").value, side: $("new-side").value, time_s };
  await send("labels", { body }, time_s);
});

onSubmit($("add-event"), addEvent);
onLibraryChange(() => fillSelect($("new-kind"), library.kinds.map((kind) => [kind, spoken(kind)])));
