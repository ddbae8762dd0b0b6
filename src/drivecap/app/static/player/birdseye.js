// The log from above, with the ego driving up the canvas.
import { $ } from "../dom.js";
import { partLoader } from "./parts.js";

const canvas = $("birdseye");
const MAP_COLORS = { paved: "#343b46", lanes: "#414956", crossings: "#606a78", white: "#dfe4ea", yellow: "#f0cd55" };
const [EGO, ACTOR, VEHICLE, PERSON] = ["#3d9bff", "#ff8a2b", "#aab2bc", "#c9a6e8"];
const SEEN = "#39424f";
const [HEIGHT_M, EGO_AT] = [80, 0.74];
let view = null;

function path(outlines) {
  const shape = new Path2D();
  for (const outline of outlines) {
    // Outlines that wind against each other would cancel where they overlap.
    const area = outline.reduce((sum, [x, y], i) => sum + (x - outline.at(i - 1)[0]) * (y + outline.at(i - 1)[1]), 0);
    (area < 0 ? outline.toReversed() : outline).forEach(([x, y], i) => (i ? shape.lineTo(x, y) : shape.moveTo(x, y)));
  }
  return shape;
}

const viewAt = partLoader("birdseye", (part) => ({
  ...part,
  layers: Object.entries(part.map).map(([name, outlines]) => [MAP_COLORS[name], path(outlines)]),
}));

function poseAt(track, time) {
  const tick = Math.max(0, Math.min((time - view.start_s) / view.step_s, track.poses.length - 1));
  const [before, after, share] = [track.poses[Math.floor(tick)], track.poses[Math.ceil(tick)], tick % 1];
  if (!before || !after) return null;
  const turn = Math.atan2(Math.sin(after[2] - before[2]), Math.cos(after[2] - before[2]));
  return [before[0] + share * (after[0] - before[0]), before[1] + share * (after[1] - before[1]), before[2] + share * turn];
}

function drawUser(pen, track, [x, y, heading], color) {
  const [length, width] = track.size_m.map((side) => Math.max(side, 1));
  pen.save();
  pen.translate(x, y);
  pen.rotate(heading);
  pen.fillStyle = color;
  pen.beginPath();
  pen.roundRect(-length / 2, -width / 2, length, width, [0.2, 0.7, 0.7, 0.2]);
  pen.fill();
  pen.restore();
}

// Lights up what the camera faces. The pen is in meters.
function drawFieldOfView(pen, [x, y, heading]) {
  pen.fillStyle = SEEN;
  pen.beginPath();
  pen.moveTo(x, y);
  pen.arc(x, y, 2 * HEIGHT_M, heading - view.seen_rad / 2, heading + view.seen_rad / 2);
  pen.fill();
}

function writeAtFoot(pen, lines, width, height) {
  pen.fillStyle = "#12161ccc";
  pen.fillRect(0, height - 16 * lines.length - 8, width, height);
  Object.assign(pen, { fillStyle: "#fff", textAlign: "center" });
  lines.forEach((line, row) => pen.fillText(line, width / 2, height + 4 - 16 * (lines.length - row), width - 12));
}

export function drawBirdseye(source, time, marked) {
  canvas.hidden = !source?.is_log;
  if (canvas.hidden) return;
  view = viewAt(source, time);
  const [width, height, pen] = [canvas.clientWidth, canvas.clientHeight, canvas.getContext("2d")];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px system-ui", textBaseline: "middle", fillStyle: "#fff" });
  const ego = view?.ego && poseAt(view.ego, time);
  if (!ego) return pen.fillText(view ? (view.error ?? "The ego's position is unknown here.") : "Loading…", 12, 20);

  const scale = height / HEIGHT_M;
  const toScreen = new DOMMatrix()
    .translate(width / 2, height * EGO_AT)
    .scale(scale, -scale)
    .rotate(90 - (ego[2] * 180) / Math.PI)
    .translate(-ego[0], -ego[1]);
  const others = view.others.map((track) => ({ track, pose: poseAt(track, time) })).filter(({ pose }) => pose);
  pen.save();
  pen.transform(toScreen.a, toScreen.b, toScreen.c, toScreen.d, toScreen.e, toScreen.f);
  const isUnknown = view.unknown_s.some(([start, end]) => start <= time && time < end);
  if (view.seen_rad && !isUnknown) drawFieldOfView(pen, ego);
  for (const [color, shape] of view.layers) {
    pen.fillStyle = color;
    pen.fill(shape);
  }
  for (const other of others) {
    const isPerson = other.track.noun === "pedestrian" || other.track.noun === "cyclist";
    other.distance = Math.hypot(other.pose[0] - ego[0], other.pose[1] - ego[1]);
    other.isActor = marked.includes(other.track.id);
    drawUser(pen, other.track, other.pose, other.isActor ? ACTOR : isPerson ? PERSON : VEHICLE);
  }
  drawUser(pen, view.ego, ego, EGO);
  pen.restore();

  const labelled = [];
  for (const other of others.sort((a, b) => b.isActor - a.isActor || a.distance - b.distance).slice(0, 6)) {
    const { x, y } = toScreen.transformPoint({ x: other.pose[0], y: other.pose[1] });
    const [text, left] = [`${view.seen_rad ? "~" : ""}${other.distance.toFixed(0)} m`, x < width / 2 - 2 ? x - 47 : x + 9];
    if (labelled.some(([u, v]) => Math.abs(u - left) < 40 && Math.abs(v - y) < 18)) continue;
    labelled.push([left, y]);
    pen.fillStyle = other.isActor ? ACTOR : "#12161ccc";
    pen.beginPath();
    pen.roundRect(left, y - 8, 38, 16, 4);
    pen.fill();
    Object.assign(pen, { fillStyle: other.isActor ? "#000" : "#fff", textAlign: "center" });
    pen.fillText(text, left + 19, y + 1, 36);
  }
  const limits = isUnknown ? ["Other road users", "are unknown here."] : view.seen_rad ? ["Estimated from one camera.", "What it cannot see is unknown."] : [];
  // In a low, wide view a second line would cover the ego.
  if (limits.length) writeAtFoot(pen, width > 2 * height ? [limits.join(" ")] : limits, width, height);
  canvas.ariaLabel = ["The scene from above.", ...limits].join(" ");
}
