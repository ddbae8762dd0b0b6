// The dialog in which the state's open moment is watched, labelled, saved and asked about.
import { go, retreatTo, state } from "../address.js";
import { cameraLabel, request, thumbnail } from "../api.js";
import { drawBirdseye } from "./birdseye.js";
import { startChat } from "./chat.js";
import { showChosen } from "./chosen.js";
import { detailOf } from "./details.js";
import { $, clock, dateAndTime, el, fillSelect, onSubmit, reporting, toast } from "../dom.js";
import { addEvent, chosenEvent, judge, otherEvent, showEvents, stepEvent, undo } from "./events.js";
import { followPlan } from "./explanation.js";
import { fileAt } from "./footage.js";
import { onKey, startQuestion } from "./keys.js";
import { write } from "./lanes.js";
import { announceChange, library, onContentsChange, onLibraryChange } from "../library.js";
import { fetchPartsAhead } from "./parts.js";
import { isPlaying, isSettled, load, now, rate, say, seek, setPlaying, stepFrame, stepRate, tick } from "./playback.js";
import { sameMoment } from "../search/results.js";
import { comingResult, openResult, showPlace, step } from "./stepping.js";
import { fetchFootageAhead } from "./still.js";
import { offerTabs } from "./tabs.js";
import { drawTimeline, followTimeline, startTimeline, zoom } from "./timeline.js";
import { drawTracks } from "./tracks.js";
import { showZones } from "../traffic/zones.js";

// Playing starts no earlier than this before what the thumbnail shows.
const LEAD_S = 2;
// The next part of the footage is fetched this long before it is played.
const PART_LEAD_S = 8;
const dialog = $("player");
let [moment, source] = [null, null];
let coming = null; // the result that is likely to be opened next
let fetchedAhead = null; // that result, or the address of the next part
let nextFrame = 0;
let lastTime = 0;

const firstTimeOf = ({ start_s, time_s }) => Math.max(start_s, time_s - LEAD_S);
const span = () => ({
  source_id: moment.source_id,
  camera: source?.camera ?? moment.camera,
  start_s: Number($("start").value),
  end_s: Number($("end").value),
});

export function showPlayer() {
  if (state.open ? moment && sameMoment(state.open, moment) : !moment) return;
  [moment, source, fetchedAhead] = [state.open, null, null];
  $("camera").hidden = true;
  load(null);
  startTimeline(null);
  showEvents(null);
  showZones(null);
  startChat(moment && span);
  if (!moment) return dialog.close(), dispatchEvent(new Event("playerclose"));
  if (!dialog.open) dialog.showModal();
  open(moment);
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(follow);
}

async function open(own) {
  $("title").textContent = $("origin").textContent = "";
  [$("start").value, $("end").value] = [moment.start_s, moment.end_s];
  showPlace();
  $("play").focus();
  say("Loading…");
  // Drawing or converting footage takes seconds.
  $("video").poster = thumbnail(moment);
  // One that was fetched ahead arrives before the page is painted, so nothing is seen empty.
  const detail = await detailOf(moment.source_id).catch((error) => void (own === moment && say(error.message)));
  if (!detail || own !== moment) return;
  source = detail;
  $("title").textContent = $("title").title = source.name;
  $("origin").textContent = source.origin === "real" ? "" : source.origin;
  fillSelect($("camera"), source.cameras.map((name) => [name, cameraLabel(name)]));
  $("camera").value = source.camera = moment.camera;
  $("camera").hidden = source.cameras.length < 2;
  startTimeline(source, moment.time_s);
  showZones(source);
  showEvents(source, moment, openResult()?.events);
  offerTabs(source, Boolean(chosenEvent()));
  load(source, firstTimeOf(moment));
  setPlaying(true);
}

function showResult() {
  if (!moment) return;
  coming = comingResult();
  // A caption tells of the events as they stood when it was found.
  const isOutdated = source?.events.some((event) => event.verdict === "rejected" && moment.start_s <= event.time_s && event.time_s <= moment.end_s);
  showChosen(chosenEvent(), isOutdated || otherEvent() ? "" : openResult()?.caption);
}

// The date and time of day at one of the source's times, by the source's own clock and not the browser's.
function wallClock({ start_time, clock_guess }, time) {
  const [, local, zone] = start_time.match(/^(.+T[\d:.]+)(.*)$/) ?? [];
  if (!local) return "";
  const clock_time = new Date(Date.parse(`${local}Z`) + 1000 * time).toISOString().slice(0, 19) + zone;
  return [dateAndTime({ clock_time }), clock_guess && `(a guess from the ${clock_guess})`].filter(Boolean).join(" ");
}

// Fetches the next part of the footage if playing is about to reach it, and otherwise the coming result.
async function fetchAhead() {
  const { end } = fileAt(source, now());
  const stopsBefore = now() < span().end_s && span().end_s < end;
  const needsPart = isPlaying() && !stopsBefore && end - now() < PART_LEAD_S * rate() && end < source.duration_s;
  const wanted = needsPart ? fileAt(source, end).address : coming;
  if (!wanted || wanted === fetchedAhead) return;
  fetchedAhead = wanted;
  // A failure is shown if that result is opened.
  const [next, time] = needsPart ? [source, end] : [await detailOf(wanted.source_id).catch(() => null), firstTimeOf(wanted)];
  if (!next || wanted !== fetchedAhead) return;
  fetchFootageAhead({ ...next, camera: wanted.camera ?? source.camera }, time);
  fetchPartsAhead(next, time);
}

function follow() {
  if (!moment) return;
  nextFrame = requestAnimationFrame(follow);
  tick();
  const marked = [...(otherEvent() ? [] : (moment.track_ids ?? [])), chosenEvent()?.track_id];
  drawBirdseye(source, now(), marked);
  drawTracks(source, now(), marked);
  followPlan(source, now(), isPlaying());
  followTimeline(span());
  write($("clock"), source ? `${clock(now())} / ${clock(source.duration_s)}` : "");
  write($("wall-clock"), source ? wallClock(source, now()) : "");
  if (!source) return;
  // Playing pauses once at the end of the stretch; Play goes on from there.
  const { end_s } = span();
  const hasPlayedPast = isPlaying() && lastTime < end_s && end_s <= now() && now() - lastTime < 0.5 * Math.max(1, rate());
  if (hasPlayedPast && end_s < source.duration_s - 0.1) setPlaying(false);
  lastTime = now();
  if (isSettled()) fetchAhead();
}

const close = () => retreatTo({ ...state, open: null });

const save = reporting(async () => {
  const collection = $("collection").value;
  await request("saved", { body: { ...span(), collection } });
  await announceChange({ isShown: state.collection !== collection });
  toast("").finish(`Saved to ${collection}.`);
});

const KEYS = {
  n: () => step(1),
  p: () => step(-1),
  "/": startQuestion,
  "?": () => $("keys").togglePopover(),
};

// These wait for the source.
const SOURCE_KEYS = {
  " ": () => setPlaying(!isPlaying()),
  arrowleft: () => seek(now() - 1),
  arrowright: () => seek(now() + 1),
  ",": () => stepFrame(-1),
  ".": () => stepFrame(1),
  "<": () => stepRate(-1),
  ">": () => stepRate(1),
  a: () => judge("accepted"),
  r: () => judge("rejected"),
  u: undo,
  e: addEvent,
  j: () => stepEvent(1),
  k: () => stepEvent(-1),
  i: () => ($("start").value = now().toFixed(1)),
  o: () => ($("end").value = now().toFixed(1)),
  s: save,
  "+": () => zoom(0.5),
  "-": () => zoom(2),
};

onKey((key) => KEYS[key] ?? (SOURCE_KEYS[key] && (() => source && SOURCE_KEYS[key]())));
dialog.onclose = () => moment && !dialog.open && close();
$("close").onclick = close;
$("previous").onclick = KEYS.p;
$("next").onclick = KEYS.n;
$("play").onclick = $("video").onclick = SOURCE_KEYS[" "];
$("frame-back").onclick = SOURCE_KEYS[","];
$("frame-on").onclick = SOURCE_KEYS["."];
$("rate").onchange = () => stepRate(0);
$("camera").onchange = () => {
  source.camera = $("camera").value;
  load(source, now());
  drawTimeline();
  $("play").focus();
};
$("similar").onclick = () => source && go({ filters: state.filters, encoder: state.encoder, like: { name: source.name, span: span() } });
$("locate-frame").onclick = () => source && window.open(`locate.html#source_id=${source.id}&time_s=${now().toFixed(2)}&camera=${encodeURIComponent(source.camera)}`);
onSubmit($("save"), save);
for (const name of ["moments", "events"]) addEventListener(name, showResult);
onContentsChange(showResult);
onLibraryChange(() => $("collection-names").replaceChildren(...Object.keys(library.collections).map((value) => el("option", { value }))));
