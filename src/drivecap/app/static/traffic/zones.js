// Drawing and naming a fixed camera's lines and zones.
import { json } from "../api.js";
import { $, el, inTurn, onSubmit, reporting } from "../dom.js";
import { jobStates, startJob } from "../jobs.js";
import { setPlaying } from "../player/playback.js";

const COLOR = "#4de1c1";
let [source, shapes, draft] = [null, [], null];

export const isDrafting = () => Boolean(draft);

function draw() {
  $("zones").hidden = !source;
  $("name-zone").hidden = !draft;
  $("drawing").classList.toggle("drafting", Boolean(draft));
  $("zone-hint").textContent = draft?.is_zone ? "Click its corners on the picture." : "Click its two ends on the picture.";
  const chip = (shape) => el("button", { className: "chip", ariaLabel: `Remove ${shape.name}`, onclick: () => remove(shape) }, `${shape.name} ✕`);
  $("zone-names").replaceChildren(...shapes.map(chip));
  showCounting();
}

// The list of jobs lies behind the player, and a line with no crossings yet looks like one that has none.
function showCounting() {
  const states = source ? jobStates(source.id) : [];
  const isCounting = states.some((state) => state !== "failed");
  $("zone-state").textContent = isCounting ? "Counting…" : states.length ? "Counting failed. Close the player to see why." : "";
}

export const showZones = reporting(async (next) => {
  [source, shapes, draft] = [next?.is_fixed_camera ? next : null, [], null];
  draw();
  if (source) await reload(source);
});

async function reload(own) {
  const stored = await json(`sources/${own.id}/zones`);
  if (own === source) shapes = stored;
  draw();
}

// The change is made to what is stored now, which another tab may have added to.
const store = inTurn(async (own, changed) => {
  const path = `sources/${own.id}/zones`;
  await startJob(path, { method: "PUT", body: changed(await json(path)) });
  await reload(own);
});

function remove({ name }) {
  if (confirm(`Remove “${name}” and its events?`)) store(source, (stored) => stored.filter((shape) => shape.name !== name));
}

export function drawZones(pen, width, height) {
  Object.assign(pen, { strokeStyle: COLOR, lineWidth: 2 });
  for (const { name, points, is_zone, direction_names } of draft ? [...shapes, draft] : shapes) {
    const corners = points.map(([x, y]) => [x * width, y * height]);
    pen.beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    pen.fillStyle = `${COLOR}30`;
    if (is_zone) pen.closePath(), pen.fill();
    pen.stroke();
    pen.fillStyle = COLOR;
    for (const [x, y] of corners) pen.fillRect(x - 3, y - 3, 6, 6);
    if (name) pen.fillText(name, corners[0][0] + 6, Math.max(12, corners[0][1] - 6));
    if (!is_zone && corners.length === 2) drawDirections(pen, corners, direction_names ?? {});
  }
}

// Each direction is written on the side that it leads to. The pair is chosen as in `ways_over`.
function drawDirections(pen, [[x0, y0], [x1, y1]], names) {
  const [named] = Object.keys(names);
  const isSideways = named ? named.includes("left") : Math.abs(y1 - y0) >= Math.abs(x1 - x0);
  const labels = isSideways
    ? [[`${names.left_to_right ?? "left to right"} →`, "left", 10, 4], [`← ${names.right_to_left ?? "right to left"}`, "right", -10, 4]]
    : [[`↓ ${names.toward_camera ?? "toward the camera"}`, "center", 0, 20], [`↑ ${names.away_from_camera ?? "away from the camera"}`, "center", 0, -12]];
  pen.save();
  Object.assign(pen, { strokeStyle: "black", lineWidth: 3, lineJoin: "round" });
  for (const [text, align, right, down] of labels) {
    pen.textAlign = align;
    for (const draw of ["strokeText", "fillText"]) pen[draw](text, (x0 + x1) / 2 + right, (y0 + y1) / 2 + down);
  }
  pen.restore();
}

function begin(is_zone) {
  draft = { points: [], is_zone };
  setPlaying(false);
  draw();
}

function cancel() {
  [draft, $("zone-name").value] = [null, ""];
  draw();
}

addEventListener("jobs", showCounting);
$("new-line").onclick = () => begin(false);
$("new-zone").onclick = () => begin(true);
$("cancel-zone").onclick = cancel;
// Esc would close the whole player.
document.addEventListener("keydown", (event) => event.key === "Escape" && draft && (event.preventDefault(), cancel()));
$("drawing").onclick = ({ offsetX, offsetY, target }) => {
  draft.points.push([offsetX / target.clientWidth, offsetY / target.clientHeight]);
  if (!draft.is_zone) draft.points = draft.points.slice(-2);
  $("zone-name").focus({ preventScroll: true });
};
onSubmit($("name-zone"), async () => {
  if (draft.points.length < (draft.is_zone ? 3 : 2)) throw new Error($("zone-hint").textContent);
  const shape = { ...draft, name: $("zone-name").value.trim() };
  if (shapes.some(({ name }) => name.toLowerCase() === shape.name.toLowerCase())) throw new Error(`“${shape.name}” is taken.`);
  await store(source, (stored) => [...stored, shape]);
  if (shapes.some(({ name }) => name === shape.name)) [draft, $("zone-name").value] = [null, ""];
  draw();
});
