// A source's events as a list, and people's verdicts on them.
import { json } from "../api.js";
import { $, clock, counted, el, fillSelect, inTurn, onSubmit, spoken, toast } from "../dom.js";
import { announceChange, library, onContentsChange, onLibraryChange } from "../library.js";
import { now, seek } from "./playback.js";
import { markTimeline } from "./timeline.js";

const IDENTITY = ["kind", "side", "track_id", "category", "marking", "time_s", "detected"];
const changes = new Map(); // by source id, each changed event and the verdict that it had before
let source = null;
let chosen = null;
let first = null; // the event that was chosen when the moment opened

const isSame = (one, other) => IDENTITY.every((name) => one[name] === other[name]);
const among = (of, event) => of.events.find((each) => isSame(each, event));
const changesIn = ({ id }) => changes.get(id) ?? changes.set(id, []).get(id);

export const chosenEvent = () => (source && chosen && among(source, chosen)) || undefined;
// The chosen event, if it is not the one that the moment opened with.
export const otherEvent = () => (chosen && first && isSame(chosen, first) ? undefined : chosenEvent());

// Chooses the event that a moment is about, if any lies in it. `told` are the events on its card.
export function showEvents(next, moment, told = []) {
  source = next;
  const inside = source?.events.filter(({ time_s }) => moment.start_s <= time_s && time_s <= moment.end_s) ?? [];
  const meant = inside.filter((event) => event.label_id === moment.label_id || told.some((each) => isSame(each, event)));
  const gap = (event) => Math.abs(event.time_s - moment.time_s) - (event.track_id === moment.track_ids?.[0] ? 0.5 : 0);
  first = chosen = (meant.length ? meant : inside).toSorted((one, other) => gap(one) - gap(other))[0];
  reveal();
  // On a phone the whole player scrolls, and the picture comes first.
  $("events").closest(".panes").scrollTop = 0;
}

function draw() {
  const events = source?.events ?? [];
  markTimeline(events, source?.unknown_stretches ?? [], chosenEvent(), choose);
  $("events").replaceChildren(...events.map(row));
  $("event-notes").replaceChildren(...(source ? notesOn(source) : []).map((note) => el("p", {}, note)));
  $("undo").disabled = !source || !changesIn(source).length;
  dispatchEvent(new Event("events"));
}

function reveal() {
  draw();
  $("events").querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
}

// What the list of events leaves out, so that a short list is not taken for a quiet drive.
function notesOn({ events, unknown_kinds, unknown_reasons, unknown_stretches }) {
  const named = (kinds) => kinds.map((kind) => spoken(kind).toLowerCase()).join(", ");
  const isListed = (kind) => events.some((event) => event.kind === kind && event.verdict !== "rejected");
  const lead = (kind) => `${isListed(kind) ? "There may be more than are listed" : "Unknown here"}, since ${unknown_reasons[kind]}`;
  const throughout = [...Map.groupBy(unknown_kinds, lead)].map(([words, kinds]) => `${words}: ${named(kinds)}.`);
  const inParts = [...Map.groupBy(unknown_stretches, ({ reason, kinds }) => `since ${reason}: ${named(kinds)}`)].map(
    ([why, [first, ...others]]) => {
      const more = others.length ? ` and in ${counted(others.length, "more hatched part")}` : "";
      return `Unknown from ${clock(first.start_s)} to ${clock(first.end_s)}${more}, ${why}.`;
    },
  );
  return [...(events.length ? [] : ["No event was detected."]), ...throughout, ...inParts];
}

function row(event) {
  const button = (label, verdict) => el("button", { onclick: () => ((chosen = event), judge(verdict)) }, label);
  const verdict = el("span", { className: "verdict" }, event.detected ? event.verdict : "added");
  return el(
    "li",
    { className: `${event.verdict} ${event === chosenEvent() ? "chosen" : ""}` },
    el("button", { className: "go", onclick: () => choose(event) }, el("time", {}, clock(event.time_s)), " ", event.sentence),
    ...(event.verdict ? [verdict, button(event.detected ? "Clear" : "Remove", "")] : [button("Accept", "accepted"), button("Reject", "rejected")]),
  );
}

function choose(event) {
  if (!event) return;
  chosen = event;
  seek(event.start_s);
  reveal();
}

export function stepEvent(step) {
  const { events } = source;
  if (chosenEvent()) return choose(events[events.indexOf(chosenEvent()) + step]);
  // An event that has been removed still marks the place in the list.
  const from = chosen?.time_s ?? now();
  choose(step > 0 ? events.find(({ time_s }) => time_s >= from) : events.findLast(({ time_s }) => time_s <= from));
}

// Gives an event a verdict, or with "" none. An event that a person added exists only while it is accepted.
async function setVerdict(own, event, verdict) {
  const { kind, side, track_id, category, marking, time_s, detected } = event;
  const labels = `sources/${own.id}/labels`;
  const body = { verdict: detected ? verdict : "added", kind, side, track_id, category, marking: marking ?? "", time_s };
  const labelId = among(own, event)?.label_id ?? null;
  if (verdict) own.events = await json(labels, { body });
  else if (labelId !== null) own.events = await json(`${labels}/${labelId}`, { method: "DELETE" });
  if (own === source) chosen = event;
}

const change = inTurn(async (own, event, wanted, isNew = false) => {
  const verdict = event.detected || wanted === "accepted" ? wanted : "";
  const before = among(own, event)?.verdict ?? "";
  if (verdict === before) return isNew && toast("").finish("This event has been added already.");
  await setVerdict(own, event, verdict);
  changesIn(own).push([event, before]);
  reveal();
  await announceChange();
});

const undoLast = inTurn(async (own) => {
  if (!changesIn(own).length) return toast("").finish("There is nothing to undo here.");
  await setVerdict(own, ...changesIn(own).at(-1));
  changesIn(own).pop();
  reveal();
  await announceChange();
});

export const judge = (verdict) => (chosenEvent() ? change(source, chosenEvent(), verdict) : toast("").finish("No event is chosen. Click one, or press J or K."));
export const undo = () => undoLast(source);

export function addEvent() {
  if (!source) return;
  const time_s = Math.round(Math.min(now(), source.duration_s) * 100) / 100;
  const [kind, side, category] = ["new-kind", "new-side", "new-actor"].map((id) => $(id).value);
  change(source, { kind, side, category: $("new-actor").hidden ? "" : category, track_id: "", marking: "", time_s, detected: false }, "accepted", true);
}

function offerActors() {
  const kind = $("new-kind").value;
  $("new-actor").hidden = library.ego_kinds.includes(kind);
  const only = library.only_actors[kind];
  if (only || $("new-actor").disabled) $("new-actor").value = only ?? "REGULAR_VEHICLE";
  $("new-actor").disabled = Boolean(only);
}

onSubmit($("add-event"), addEvent);
$("undo").onclick = undo;
$("new-kind").onchange = offerActors;
onLibraryChange(() => {
  fillSelect($("new-kind"), library.kinds.map((kind) => [kind, spoken(kind)]));
  offerActors();
});
// Another tab, or new lines and zones, may have changed the events.
onContentsChange(inTurn(async () => {
  const own = source;
  const events = own && (await json(`sources/${own.id}/events`));
  if (!own || JSON.stringify(events) === JSON.stringify(own.events)) return;
  own.events = events;
  draw();
}));
