// A source's events as a list, and people's verdicts on them.
import { json } from "../api.js";
import { refreshEvents, takeEvents } from "./details.js";
import { $, clock, counted, el, fillSelect, inTurn, onSubmit, spoken, toast } from "../dom.js";
import { announceChange, library, onContentsChange, onLibraryChange } from "../library.js";
import { longList } from "./long-list.js";
import { now, seek } from "./playback.js";
import { riskBadge } from "./risk.js";
import { markTimeline } from "./timeline.js";

const IDENTITY = ["time_s", "kind", "side", "track_id", "category", "marking", "detected"];
const changes = new Map(); // by source id, each changed event and the verdict that it had before
const list = longList($("event-scroller"), $("events"));
let [source, moment] = [null, null];
let chosen = null;
let first = null; // the event that was chosen when the moment opened

const isSame = (one, other) => IDENTITY.every((name) => one[name] === other[name]);
const among = (of, event) => of.events.find((each) => isSame(each, event));
const changesIn = ({ id }) => changes.get(id) ?? changes.set(id, []).get(id);

export const chosenEvent = () => (source && chosen && among(source, chosen)) || undefined;
// The chosen event, if it is not the one that the moment opened with.
export const otherEvent = () => (chosen && first && isSame(chosen, first) ? undefined : chosenEvent());

// Chooses the event that a moment is about, if any lies in it. `told` are the events on its card.
export function showEvents(nextSource, nextMoment, told = []) {
  [source, moment] = [nextSource, nextMoment];
  const inside = source?.events.filter(({ time_s }) => moment.start_s <= time_s && time_s <= moment.end_s) ?? [];
  const meant = inside.filter((event) => event.label_id === moment.label_id || told.some((each) => isSame(each, event)));
  const gap = (event) => Math.abs(event.time_s - moment.time_s) - (event.track_id === moment.track_ids?.[0] ? 0.5 : 0);
  // A whole source is about none of its events.
  const isWhole = source && !moment.track_ids?.length && moment.time_s === 0 && moment.end_s === source.duration_s;
  first = chosen = (isWhole ? [] : meant.length ? meant : inside).toSorted((one, other) => gap(one) - gap(other))[0];
  $("event-scroller").scrollTop = 0;
  reveal();
  if (source) refresh();
}

function draw() {
  offerChoices();
  const [events, current] = [source?.events ?? [], chosenEvent()];
  markTimeline(current, choose);
  list.show(events, (event) => row(event, event === current));
  $("tab-events").dataset.count = source ? events.length.toLocaleString("en") : "";
  $("event-notes").replaceChildren(...(source ? notesOn(source) : []).map((note) => el("p", {}, note)));
  $("undo").disabled = !source || !changesIn(source).length;
  dispatchEvent(new Event("events"));
}

function reveal() {
  draw();
  list.reveal(chosenEvent());
}

const refresh = inTurn(async () => source && (await refreshEvents(source)) && draw());

// What the list of events leaves out, so that a short list is not taken for a quiet drive.
function notesOn({ events, unknown_kinds, unknown_reasons, unknown_stretches }) {
  const named = (kinds) => kinds.map((kind) => spoken(kind).toLowerCase()).join(", ");
  const isListed = (kind) => events.some((event) => event.kind === kind && event.verdict !== "rejected");
  const lead = (kind) => `${isListed(kind) ? "There may be more than are listed" : "Unknown here"}, since ${unknown_reasons[kind]}`;
  const throughout = [...Map.groupBy(unknown_kinds, lead)].map(([words, kinds]) => `${words}: ${named(kinds)}.`);
  const inParts = [...Map.groupBy(unknown_stretches, ({ reason, kinds }) => `since ${reason}: ${named(kinds)}`)].map(
    ([why, [first, ...others]]) => {
      const more = others.length ? ` and in ${counted(others.length, "more hatched part")}` : "";
      return `${first.kinds.some(isListed) ? "There may be more than are listed" : "Unknown"} from ${clock(first.start_s)} to ${clock(first.end_s)}${more}, ${why}.`;
    },
  );
  return [...(events.length ? [] : ["No event was detected."]), ...throughout, ...inParts];
}

export function verdictControls(event) {
  const onclick = (verdict) => () => ((chosen = event), judge(verdict));
  const button = (name, verdict, sign) => el("button", { className: name.toLowerCase(), title: name, ariaLabel: name, onclick: onclick(verdict) }, sign);
  if (!event.verdict) return [button("Accept", "accepted", "✓"), button("Reject", "rejected", "✗")];
  return [el("span", { className: "verdict" }, event.detected ? event.verdict : "added"), button(event.detected ? "Clear" : "Remove", "", "↺")];
}

function row(event, isChosen) {
  const words = [el("time", {}, clock(event.time_s)), " ", el("span", {}, event.sentence)];
  return el(
    "li",
    { className: `${event.verdict} ${isChosen ? "chosen" : ""}`, ariaCurrent: isChosen },
    el("button", { className: "go", title: event.sentence, onclick: () => choose(event) }, ...words),
    riskBadge(event),
    ...verdictControls(event),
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
  if (verdict) takeEvents(own, await json(labels, { body }));
  else if (labelId !== null) takeEvents(own, await json(`${labels}/${labelId}`, { method: "DELETE" }));
}

// `addedIn` is the moment in which a new event was added. It is chosen, unless another moment is open by then.
const change = inTurn(async (own, event, wanted, addedIn = null) => {
  const verdict = event.detected || wanted === "accepted" ? wanted : "";
  const before = among(own, event)?.verdict ?? "";
  if (verdict === before) return addedIn && toast("").finish("This event has been added already.");
  await setVerdict(own, event, verdict);
  changesIn(own).push([event, before]);
  if (addedIn === moment) chosen = event;
  reveal();
  await announceChange();
});

const undoLast = inTurn(async (own, undoneIn) => {
  if (!changesIn(own).length) return toast("").finish("There is nothing to undo here.");
  await setVerdict(own, ...changesIn(own).at(-1));
  const [event] = changesIn(own).pop();
  if (undoneIn === moment) chosen = event;
  reveal();
  await announceChange();
});

export const judge = (verdict) => (chosenEvent() ? change(source, chosenEvent(), verdict) : toast("").finish("No event is chosen. Click one, or press J or K."));
export const undo = () => undoLast(source, moment);

export function addEvent() {
  if (!source) return;
  const time_s = Math.round(Math.min(now(), source.duration_s) * 100) / 100;
  const [kind, side, category] = ["new-kind", "new-side", "new-actor"].map((id) => $(id).value);
  // Without its line, a crossing would be in no count.
  const place = placesFor(kind)[$("new-place").selectedIndex];
  if (Object.hasOwn(source.places, kind) && !place) return toast("").finish("Draw a line or a zone first, in a fixed camera's Traffic tab.", true);
  const where = { side: place?.side ?? side, marking: place?.name ?? "" };
  change(source, { kind, ...where, category: $("new-actor").hidden ? "" : category, track_id: "", time_s, detected: false }, "accepted", moment);
}

const placesFor = (kind) => (source && Object.hasOwn(source.places, kind) ? source.places[kind] : []);

function offerChoices() {
  const kind = $("new-kind").value;
  fillSelect($("new-place"), placesFor(kind).map(({ words }) => [words, words]));
  [$("new-place").hidden, $("new-side").hidden] = [!placesFor(kind).length, placesFor(kind).length > 0];
  $("new-actor").hidden = library.ego_kinds.includes(kind);
  const only = library.only_actors[kind];
  if (only || $("new-actor").disabled) $("new-actor").value = only ?? "REGULAR_VEHICLE";
  $("new-actor").disabled = Boolean(only);
}

onSubmit($("add-event"), addEvent);
$("undo").onclick = undo;
$("new-kind").onchange = offerChoices;
onLibraryChange(() => {
  fillSelect($("new-kind"), library.kinds.map((kind) => [kind, spoken(kind)]));
  offerChoices();
});
onContentsChange(refresh);
// The list cannot be scrolled while its tab is hidden.
new ResizeObserver(() => list.reveal(chosenEvent())).observe($("event-scroller"));
