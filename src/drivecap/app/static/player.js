// The dialog in which one moment is watched, labelled, saved and asked about.
import { cameraLabel, json, request } from "./api.js";
import { drawBirdseye } from "./birdseye.js";
import { startChat } from "./chat.js";
import { $, clock, el, fillSelect, onSubmit, placeAlong, reporting, toast } from "./dom.js";
import { addEvent, chosenEvent, judge, showEvents, stepEvent } from "./events.js";
import { followPlan } from "./explanation.js";
import { library, onLibraryChange, refreshLibrary } from "./library.js";
import { isPlaying, load, now, say, seek, setPlaying } from "./playback.js";

const dialog = $("player");
let [moments, place, source, onSimilar] = [[], 0, null, null];
let opening = new AbortController();
let nextFrame = 0;
let lastTime = 0;

const span = () => ({
  source_id: moments[place].source_id,
  camera: source?.camera ?? moments[place].camera,
  start_s: Number($("start").value),
  end_s: Number($("end").value),
});

export function openPlayer(list, first, moreLike) {
  [moments, onSimilar] = [list, moreLike];
  dialog.showModal();
  show(first);
  follow();
}

function unload() {
  opening.abort();
  source = null;
  $("camera").hidden = true;
  load(null);
  showEvents(null);
  startChat(span);
}

async function show(wanted) {
  const moment = moments[wanted];
  if (!moment) return;
  place = wanted;
  unload();
  $("title").textContent = moment.source;
  $("origin").textContent = moment.origin === "real" ? "" : moment.origin;
  $("caption").textContent = moment.caption;
  [$("start").value, $("end").value] = [moment.start_s, moment.end_s];
  [$("previous").disabled, $("next").disabled] = [place === 0, place === moments.length - 1];
  $("play").focus();
  say("Loading…");
  opening = new AbortController();
  try {
    source = await json(`sources/${moment.source_id}`, { signal: opening.signal });
  } catch (error) {
    if (error.name !== "AbortError") say(error.message);
    return;
  }
  fillSelect($("camera"), source.cameras.map((name) => [name, cameraLabel(name)]));
  $("camera").value = source.camera = moment.camera;
  $("camera").hidden = source.cameras.length < 2;
  $("seek").max = source.duration_s;
  showEvents(source, moment.time_s);
  load(source, moment.start_s);
  setPlaying(true);
}

function follow() {
  cancelAnimationFrame(nextFrame);
  if (!dialog.open) return;
  nextFrame = requestAnimationFrame(follow);
  drawBirdseye(source, now(), chosenEvent()?.track_id);
  followPlan(source, now(), isPlaying());
  if (!source) return;
  // Playing pauses once at the end of the stretch; Play goes on from there.
  const { end_s } = span();
  if (isPlaying() && lastTime < end_s && end_s <= now() && now() - lastTime < 0.5 && end_s < source.duration_s - 0.1) {
    setPlaying(false);
  }
  $("seek").value = lastTime = now();
  $("clock").textContent = `${clock(now())} / ${clock(source.duration_s)}`;
  placeAlong($("stretch"), span().start_s / source.duration_s, span().end_s / source.duration_s);
}

const save = reporting(async () => {
  const collection = $("collection").value;
  await request("saved", { body: { ...span(), collection } });
  await refreshLibrary();
  toast("").finish(`Saved to ${collection}.`);
});

const KEYS = {
  " ": () => setPlaying(!isPlaying()),
  arrowleft: () => seek(now() - 1),
  arrowright: () => seek(now() + 1),
  a: () => judge("accepted"),
  r: () => judge("rejected"),
  u: () => judge(null),
  e: addEvent,
  j: () => stepEvent(1),
  k: () => stepEvent(-1),
  n: () => show(place + 1),
  p: () => show(place - 1),
  i: () => ($("start").value = now().toFixed(1)),
  o: () => ($("end").value = now().toFixed(1)),
  s: save,
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("select, input:not([type=range])") || (key === " " && event.target.matches("button"));
  const needsSource = key !== "n" && key !== "p";
  if (!dialog.open || !KEYS[key] || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (source || !needsSource) KEYS[key]();
});

dialog.onclose = () => dialog.open || unload();
$("close").onclick = () => dialog.close();
$("previous").onclick = KEYS.p;
$("next").onclick = KEYS.n;
$("play").onclick = $("video").onclick = KEYS[" "];
$("seek").oninput = () => source && seek(Number($("seek").value));
$("camera").onchange = () => {
  source.camera = $("camera").value;
  load(source, now());
  $("play").focus();
};
$("similar").onclick = () => (dialog.close(), onSimilar(moments[place].source, span()));
$("locate-frame").onclick = () => source && open(`locate.html#source_id=${source.id}&time_s=${now().toFixed(2)}&camera=${encodeURIComponent(source.camera)}`);
onSubmit($("save"), save);
onLibraryChange(() => $("collection-names").replaceChildren(...Object.keys(library.collections).map((value) => el("option", { value }))));
