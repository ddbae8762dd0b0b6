// Road users, lines and zones, drawn on the video.
import { FRONT } from "../api.js";
import { $ } from "../dom.js";
import { partLoader } from "./parts.js";
import { hasPicture } from "./playback.js";
import { drawZones } from "../traffic/zones.js";

const [canvas, video] = [$("drawing"), $("video")];
const [MARKED, OTHER] = ["#ff8a2b", "#ffffffa0"];
const boxesAt = partLoader("boxes");

// The canvas covers the picture, and not the bars beside it.
function fit() {
  const scale = Math.min(video.clientWidth / video.videoWidth, video.clientHeight / video.videoHeight);
  const [width, height] = [video.videoWidth * scale, video.videoHeight * scale];
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  // Setting its size makes the canvas anew, which costs more than wiping it.
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  return [width, height];
}

function boxAt({ boxes }, tick) {
  const [before, after] = [boxes[Math.floor(tick)], boxes[Math.ceil(tick)]];
  return before && after ? before.map((edge, side) => edge + (tick % 1) * (after[side] - edge)) : boxes[Math.round(tick)];
}

export function drawTracks(source, time, marked) {
  canvas.hidden = source?.camera !== FRONT || !hasPicture();
  if (canvas.hidden) return;
  const [[width, height], pen] = [fit(), canvas.getContext("2d")];
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui";
  drawZones(pen, width, height);
  const part = $("show-tracks").checked && boxesAt(source, time);
  for (const track of part?.tracks ?? []) {
    const box = boxAt(track, time / part.step_s);
    if (!box) continue;
    const [left, top, isMarked] = [box[0] * width, box[1] * height, marked.includes(track.id)];
    Object.assign(pen, { strokeStyle: isMarked ? MARKED : OTHER, lineWidth: isMarked ? 3 : 1, fillStyle: MARKED });
    pen.strokeRect(left, top, box[2] * width - left, box[3] * height - top);
    if (!isMarked) continue;
    pen.fillRect(left - 1.5, Math.max(0, top - 16), pen.measureText(track.noun).width + 9, 16);
    pen.fillStyle = "#000";
    pen.fillText(track.noun, left + 3, Math.max(12, top - 4));
  }
}
