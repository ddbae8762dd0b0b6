// The picture that covers the video while that loads: the coming frame if it was fetched ahead, or else the last one.
import { $, el } from "../dom.js";
import { fileAt, filmedAt } from "./footage.js";

const [still, video] = [$("still"), $("video")];
const spare = el("video", { muted: true, preload: "auto" });
let ahead = {}; // the address and the time that the spare video was sent to

const fitScreen = ({ videoWidth, videoHeight }) => $("screen").style.setProperty("--aspect", videoWidth / videoHeight);
const hasFrame = (of) => of.readyState >= of.HAVE_CURRENT_DATA && !of.seeking;

export function fetchFootageAhead(source, time) {
  const { address, start } = fileAt(source, time);
  if (!filmedAt(source, time) || (address === ahead.address && time === ahead.time)) return;
  if (address !== ahead.address) spare.src = address;
  spare.currentTime = time - start;
  ahead = { address, time };
}

export function cover(address, time) {
  const isAhead = address === ahead.address && time === ahead.time && hasFrame(spare);
  const from = isAhead ? spare : video;
  still.classList.toggle("ahead", isAhead);
  // A video keeps its own picture unless it loads another file.
  if (!isAhead && (!hasFrame(video) || address === video.getAttribute("src"))) return;
  const scale = Math.min(1, (devicePixelRatio * still.parentNode.clientWidth) / from.videoWidth);
  Object.assign(still, { width: from.videoWidth * scale, height: from.videoHeight * scale, hidden: false });
  still.getContext("2d").drawImage(from, 0, 0, still.width, still.height);
  fitScreen(from);
}

export const uncover = () => (still.hidden = true);

video.onloadedmetadata = () => fitScreen(video);
addEventListener("playerclose", () => {
  ahead = {};
  uncover();
  spare.removeAttribute("src");
  spare.load();
});
