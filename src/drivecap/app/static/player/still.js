// The picture that covers the video while that loads: the coming frame if it was fetched ahead, or else the last one.
import { $, el } from "../dom.js";
import { fileAt, filmedAt } from "./footage.js";

const WIDE = 2.5;
const [still, video] = [$("still"), $("video")];
const spare = el("video", { muted: true, preload: "auto" });
let ahead = {}; // the address and the time that the spare video was sent to
let awaited = null; // the same of the video itself, while it loads

const hasFrame = (of) => of.readyState >= of.HAVE_CURRENT_DATA && !of.seeking;

function fitScreen({ videoWidth, videoHeight }) {
  $("screen").parentNode.style.setProperty("--aspect", videoWidth / videoHeight);
  $("screen").classList.toggle("wide", videoWidth / videoHeight > WIDE);
}

export function fetchFootageAhead(source, time) {
  const { address, start } = fileAt(source, time);
  if (!filmedAt(source, time) || (address === ahead.address && time === ahead.time)) return;
  if (address !== ahead.address) spare.src = address;
  spare.currentTime = time - start;
  ahead = { address, time };
}

export function cover(address, time) {
  awaited = { address, time };
  const isAhead = address === ahead.address && time === ahead.time && hasFrame(spare);
  const from = isAhead ? spare : video;
  still.classList.toggle("ahead", isAhead);
  // A video loses its picture only when it loads another file.
  const losesPicture = hasFrame(video) && $("no-footage").hidden && address !== video.getAttribute("src");
  if (!isAhead && !losesPicture) return;
  const scale = Math.min(1, (devicePixelRatio * still.parentNode.clientWidth) / from.videoWidth);
  Object.assign(still, { width: from.videoWidth * scale, height: from.videoHeight * scale, hidden: false });
  still.getContext("2d").drawImage(from, 0, 0, still.width, still.height);
  fitScreen(from);
}

export const uncover = () => ([awaited, still.hidden] = [null, true]);

spare.onseeked = () => awaited && cover(awaited.address, awaited.time);
video.onloadedmetadata = () => fitScreen(video);
addEventListener("playerclose", () => {
  ahead = {};
  uncover();
  spare.removeAttribute("src");
  spare.load();
});
