// The video element on the source's clock, whether it plays the file itself or converted parts of it.
import { request } from "../api.js";
import { $ } from "../dom.js";

const video = $("video");
let source = null;
let offset = 0;
let pending = null; // the time to show once the file has loaded
let playing = false;

export const now = () => pending ?? offset + video.currentTime;
export const isPlaying = () => playing;
export const partAt = (of, time) => Math.max(0, Math.min(Math.floor(time / of.part_s), Math.ceil(of.duration_s / of.part_s) - 1));
export const say = (message) => ($("video-state").textContent = message);

export function load(next, time) {
  source = next;
  video.removeAttribute("src");
  if (source) seek(time);
  else video.load();
}

export function seek(wanted) {
  if (!source) return;
  // A time in a gap moves on to the next picture.
  const [filmedFrom] = source.filmed_s.find(([, end]) => wanted < end) ?? [0];
  const time = Math.max(filmedFrom, Math.min(wanted, source.duration_s));
  const part = source.plays_as_it_is ? 0 : partAt(source, time);
  const address = `api/sources/${source.id}/${source.plays_as_it_is ? "video" : `preview/${part}?camera=${encodeURIComponent(source.camera)}`}`;
  offset = part * source.part_s;
  if (video.getAttribute("src") !== address) {
    [pending, video.src] = [time, address];
    say(source.plays_as_it_is ? "Loading…" : "Preparing a preview…");
  } else if (pending !== null) pending = time;
  else video.currentTime = time - offset;
}

export function setPlaying(wanted) {
  playing = wanted;
  $("play").textContent = playing ? "Pause" : "Play";
  if (playing && source && now() >= source.duration_s - 0.1) seek(0);
  if (playing && pending === null) video.play().catch(() => {});
  else video.pause();
}

video.onloadeddata = () => {
  [video.currentTime, pending] = [pending - offset, null];
  say("");
  if (playing) video.play().catch(() => {});
};

video.ontimeupdate = () => {
  const isInGap = source && !source.filmed_s.some(([start, end]) => start - 0.1 <= now() && now() < end);
  if (playing && isInGap && now() < source.filmed_s.at(-1)[0]) seek(now());
};

video.onended = () => {
  if (!source.plays_as_it_is && offset + source.part_s < source.duration_s) seek(offset + source.part_s);
  else setPlaying(false);
};

video.onerror = async () => {
  if (!source) return;
  if (source.plays_as_it_is) return load({ ...source, plays_as_it_is: false }, now());
  setPlaying(false);
  // The element does not tell the server's reason.
  await request(video.getAttribute("src").replace("api/", "")).then(
    () => say("This browser cannot play H.264 video."),
    (error) => say(error.message),
  );
};
