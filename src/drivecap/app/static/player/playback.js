// The source's clock. The video keeps it where there is footage, and elsewhere it runs by itself.
import { request } from "../api.js";
import { $, clock } from "../dom.js";
import { fileAt, filmedAt, filmedStretches } from "./footage.js";
import { cover, uncover } from "./still.js";

const END_S = 0.1;
const USUAL_FRAME_S = 1 / 25;
const LONGEST_TICK_S = 0.25;
const video = $("video");
let source = null;
let file = {}; // the one in the video, with `isLoaded`, `hasFailed`, and what to `say` of it
let held = 0; // the time, or null while the video keeps it
let isFilmed = true;
let playing = false;
let tickedAt = 0;

export const now = () => held ?? file.start + video.currentTime;
export const isPlaying = () => playing;
export const hasPicture = () => Boolean(source && isFilmed && file.isLoaded && video.videoWidth);
// Whether the picture, or the lack of one, is on show.
export const isSettled = () => !isFilmed || !file.say;
export const rate = () => Number($("rate").value);
export const say = (message) => ($("video-state").textContent = message);

export function load(next, time) {
  source = next;
  if (!source) return hold(0);
  if (file.hasFailed) file = {};
  cover(fileAt(source, time).address, time);
  file.say ||= "Loading…";
  seek(time);
}

function hold(time) {
  held = time;
  video.pause();
}

export function seek(wanted) {
  if (!source) return;
  const time = Math.max(0, Math.min(wanted, source.duration_s));
  isFilmed = Boolean(filmedAt(source, time));
  if (!isFilmed) offerFootage(time);
  else if (fileAt(source, time).address !== file.address) open(fileAt(source, time), time);
  $("no-footage").hidden = isFilmed;
  say(isFilmed ? file.say : "");
  if (!isFilmed || !file.isLoaded) return hold(time);
  [video.currentTime, held] = [time - file.start, null];
  if (playing) video.play().catch(() => {});
}

function open(next, time) {
  if ($("still").hidden) cover(next.address, time);
  file = { ...next, say: source.plays_as_it_is ? "Loading…" : "Preparing a preview…" };
  video.src = file.address;
}

function offerFootage(time) {
  uncover();
  const stretches = filmedStretches(source);
  const [next, last] = [stretches.find(([start]) => start > time), stretches.at(-1)];
  const words = next ? `Skip to ${clock(next[0])}` : last ? `Go back to ${clock(last[1])}, where it ends` : "";
  if ($("to-footage").textContent !== words) $("to-footage").textContent = words;
  $("to-footage").onclick = () => (next ? seek(next[0]) : (setPlaying(false), seek(last[1] - END_S / 4)));
}

export function setPlaying(wanted) {
  playing = wanted;
  $("play").textContent = playing ? "Pause" : "Play";
  if (playing && source && now() >= source.duration_s - END_S) seek(0);
  if (playing && held === null) video.play().catch(() => {});
  else video.pause();
}

export function stepFrame(by) {
  setPlaying(false);
  const frameS = file.frameS ?? USUAL_FRAME_S;
  // A frame's very start could be rounded to the one before.
  seek((Math.floor(now() / frameS + 0.01) + by + 0.1) * frameS);
}

export function stepRate(by) {
  $("rate").selectedIndex = Math.max(0, Math.min($("rate").selectedIndex + by, $("rate").length - 1));
  video.playbackRate = video.defaultPlaybackRate = rate();
}

// Called for every frame drawn.
export function tick() {
  const passedS = Math.min((performance.now() - tickedAt) / 1000, LONGEST_TICK_S);
  tickedAt = performance.now();
  if (!source) return;
  if (held === null) return filmedAt(source, now()) || seek(now());
  const isWaiting = isFilmed && !file.hasFailed;
  if (!playing || isWaiting) return;
  seek(held + passedS * rate());
  if (now() >= source.duration_s) setPlaying(false);
}

// Browsers do not tell a video's frame rate, so it is read off frames that follow one another.
let lastFrame = {};
video.requestVideoFrameCallback?.(function measure(_, { mediaTime }) {
  const apartS = mediaTime - lastFrame.mediaTime;
  if (playing && lastFrame.file === file && apartS > 0.004 && apartS < 1.1) file.frameS = Math.min(apartS, file.frameS ?? apartS);
  lastFrame = { mediaTime, file };
  video.requestVideoFrameCallback(measure);
});
video.onseeking = () => (lastFrame = {});

video.onloadeddata = () => {
  file.isLoaded = true;
  video.removeAttribute("poster");
  seek(now());
};

video.onseeked = () => {
  if (held !== null || video.seeking) return;
  say((file.say = ""));
  uncover();
};

video.onended = () => {
  if (held !== null) return;
  const next = Math.min(file.end, filmedAt(source, now())?.[1] ?? now());
  if (next < source.duration_s - END_S) seek(next);
  else setPlaying(false);
};

video.onerror = async () => {
  const [failed, time] = [Object.assign(file, { isLoaded: false, hasFailed: true }), now()];
  if (!source) return;
  if (source.plays_as_it_is) return load(Object.assign(source, { plays_as_it_is: false }), time);
  hold(time);
  // The element does not tell the server's reason.
  failed.say = await request(failed.address.replace("api/", "")).then(() => "This browser cannot play H.264 video.", (error) => error.message);
  if (failed !== file) return;
  uncover();
  seek(now());
};

addEventListener("playerclose", () => {
  [file, $("no-footage").hidden] = [{}, true];
  video.removeAttribute("src");
  video.load();
});
