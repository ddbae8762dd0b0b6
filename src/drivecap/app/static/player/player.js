// The dialog in which the state's open moment is watched, labelled, saved and asked about.
import { go, retreatTo, state } from "../address.js";
import { cameraLabel, json, request } from "../api.js";
import { drawBirdseye } from "./birdseye.js";
import { startChat } from "./chat.js";
import { $, clock, el, fillSelect, onSubmit, reporting, toast } from "../dom.js";
import { addEvent, chosenEvent, judge, otherEvent, showEvents, stepEvent, undo } from "./events.js";
import { followPlan } from "./explanation.js";
import { announceChange, library, onContentsChange, onLibraryChange } from "../library.js";
import { isPlaying, load, now, say, seek, setPlaying } from "./playback.js";
import { linkTo, sameMoment, shownMoments } from "../search/results.js";
import { followTimeline, startTimeline, zoom } from "./timeline.js";
import { drawTracks } from "./tracks.js";
import { isDrafting, showZones } from "../traffic/zones.js";

// Playing starts no earlier than this before what the thumbnail shows.
const LEAD_S = 2;
const dialog = $("player");
let [moment, source] = [null, null];
let opening = new AbortController();
let nextFrame = 0;
let lastTime = 0;
let sinceTab = null; // what has been typed since Tab moved the focus, or null after any other key or a click

const place = () => shownMoments().findIndex((each) => sameMoment(each, moment));
const span = () => ({
  source_id: moment.source_id,
  camera: source?.camera ?? moment.camera,
  start_s: Number($("start").value),
  end_s: Number($("end").value),
});

export function showPlayer() {
  if (state.open && moment && sameMoment(state.open, moment)) return;
  opening.abort();
  [moment, source] = [state.open, null];
  $("camera").hidden = true;
  load(null);
  showEvents(null);
  showZones(null);
  startChat(moment && span);
  if (!moment) return dialog.close();
  if (!dialog.open) dialog.showModal();
  open();
  follow();
}

function showPlaceInList() {
  if (!moment) return;
  [$("previous").disabled, $("next").disabled] = [place() <= 0, place() === shownMoments().length - 1];
  // A caption tells of the events as they stood when it was found.
  const isOutdated = source?.events.some((event) => event.verdict === "rejected" && moment.start_s <= event.time_s && event.time_s <= moment.end_s);
  const other = otherEvent();
  if (other) $("caption").textContent = other.verdict === "rejected" ? "" : other.sentence;
  else $("caption").textContent = isOutdated ? "" : (shownMoments()[place()]?.caption ?? "");
}

async function open() {
  $("title").textContent = $("origin").textContent = "";
  [$("start").value, $("end").value] = [moment.start_s, moment.end_s];
  showPlaceInList();
  $("play").focus();
  say("Loading…");
  opening = new AbortController();
  try {
    source = await json(`sources/${encodeURIComponent(moment.source_id)}`, { signal: opening.signal });
  } catch (error) {
    if (error.name !== "AbortError") say(error.message);
    return;
  }
  $("title").textContent = source.name;
  $("origin").textContent = source.origin === "real" ? "" : source.origin;
  fillSelect($("camera"), source.cameras.map((name) => [name, cameraLabel(name)]));
  $("camera").value = source.camera = moment.camera;
  $("camera").hidden = source.cameras.length < 2;
  startTimeline(source, moment.time_s);
  showZones(source);
  showEvents(source, moment, shownMoments()[place()]?.events);
  load(source, Math.max(moment.start_s, moment.time_s - LEAD_S));
  setPlaying(true);
}

function follow() {
  cancelAnimationFrame(nextFrame);
  if (!moment) return;
  nextFrame = requestAnimationFrame(follow);
  const marked = [...(otherEvent() ? [] : (moment.track_ids ?? [])), chosenEvent()?.track_id];
  drawBirdseye(source, now(), marked);
  drawTracks(source, now(), marked);
  followPlan(source, now(), isPlaying());
  if (!source) return;
  // Playing pauses once at the end of the stretch; Play goes on from there.
  const { end_s } = span();
  if (isPlaying() && lastTime < end_s && end_s <= now() && now() - lastTime < 0.5 && end_s < source.duration_s - 0.1) {
    setPlaying(false);
  }
  lastTime = now();
  $("clock").textContent = `${clock(now())} / ${clock(source.duration_s)}`;
  followTimeline(span());
}

function step(by) {
  const next = shownMoments()[place() + by];
  if (next) go({ ...state, open: linkTo(next) }, { replace: true });
}

const close = () => retreatTo({ ...state, open: null });

const save = reporting(async () => {
  const collection = $("collection").value;
  await request("saved", { body: { ...span(), collection } });
  await announceChange({ isShown: state.collection !== collection });
  toast("").finish(`Saved to ${collection}.`);
});

const KEYS = {
  " ": () => setPlaying(!isPlaying()),
  arrowleft: () => seek(now() - 1),
  arrowright: () => seek(now() + 1),
  a: () => judge("accepted"),
  r: () => judge("rejected"),
  u: undo,
  e: addEvent,
  j: () => stepEvent(1),
  k: () => stepEvent(-1),
  n: () => step(1),
  p: () => step(-1),
  i: () => ($("start").value = now().toFixed(1)),
  o: () => ($("end").value = now().toFixed(1)),
  s: save,
  "+": () => zoom(0.5),
  "-": () => zoom(2),
};

// Holding any other key does its work once.
const REPEATING = ["arrowleft", "arrowright", "j", "k", "n", "p", "+", "-"];

// The box that someone at this place means to type in, if any. There, letters are never commands.
const boxFor = (target) => (target.closest(".chat") ? $("question") : isDrafting() ? $("zone-name") : null);

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  sinceTab = key === "tab" ? "" : sinceTab !== null && key.length === 1 ? sinceTab + key : key === "shift" ? sinceTab : null;
  // A menu keeps its arrows and Space. It gets letters only from someone who has tabbed to it to spell a choice.
  const isForMenu = event.target.matches("select") && (key === " " || key.length > 1 || /^\S/.test(sinceTab ?? ""));
  const isTyping = isForMenu || event.target.matches("input:not([type=range], [type=checkbox])") || (key === " " && event.target.matches("button, summary, input[type=checkbox]"));
  const needsSource = key !== "n" && key !== "p";
  if (!dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "enter" && event.repeat) event.preventDefault();
  if (isTyping) return;
  if (/^\S$/.test(key) && boxFor(event.target)) return boxFor(event.target).focus();
  if (!KEYS[key]) return;
  event.preventDefault();
  if ((source || !needsSource) && (!event.repeat || REPEATING.includes(key))) KEYS[key]();
});

dialog.addEventListener("pointerdown", () => (sinceTab = null));
dialog.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || !event.detail) return;
  // A button that was clicked would keep the focus, and Space would press it again.
  (button.closest("#ask") ? $("question") : (button.closest(".chat") ?? $("play"))).focus({ preventScroll: true });
  // A double click would make a change twice, or land on the button that has taken the first one's place.
  if (event.detail > 1 && button.matches("form button, #events button, #undo")) event.preventDefault(), event.stopPropagation();
}, true);
dialog.onclose = () => moment && !dialog.open && close();
$("close").onclick = close;
$("previous").onclick = KEYS.p;
$("next").onclick = KEYS.n;
$("play").onclick = $("video").onclick = KEYS[" "];
$("camera").onchange = () => {
  source.camera = $("camera").value;
  load(source, now());
  $("play").focus();
};
$("similar").onclick = () => source && go({ filters: state.filters, encoder: state.encoder, like: { name: source.name, span: span() } });
$("locate-frame").onclick = () => source && window.open(`locate.html#source_id=${source.id}&time_s=${now().toFixed(2)}&camera=${encodeURIComponent(source.camera)}`);
onSubmit($("save"), save);
for (const name of ["moments", "events"]) addEventListener(name, showPlaceInList);
onContentsChange(showPlaceInList);
onLibraryChange(() => $("collection-names").replaceChildren(...Object.keys(library.collections).map((value) => el("option", { value }))));
