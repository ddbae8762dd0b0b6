// The line, zone or calibration that is being edited, whose points are placed and dragged on the picture.
import { $ } from "../dom.js";
import { camera } from "./fixed_camera.js";
import { setPlaying } from "../player/playback.js";

const GRIP_PX = { mouse: 10, pen: 14, touch: 24 };
const [LOUPE_PX, LOUPE_ZOOM] = [96, 3];
const canvas = $("drawing");

// Its `form`, `title` and `points`; the `most` points that may be placed; whether it `isMovable`;
// `update`, which is called after each change and returns a hint; and `save`, which throws any refusal.
export let draft = null;
let held = null; // the point under the pointer, and how far it lies from that

export const isDrafting = () => Boolean(draft);

export function beginDraft(next) {
  draft = next;
  setPlaying(false);
  $("draft-title").textContent = draft.title;
  $("draft-note").textContent = `It is saved in a zones file beside the video${camera.has_neighbors ? ", and for this camera's consecutive files" : ""}.`;
  for (const form of $("draft").querySelectorAll("form")) form.hidden = form !== draft.form;
  $("save-draft").setAttribute("form", draft.form.id);
  updateDraft();
  $("draft-title").scrollIntoView({ block: "nearest" });
}

export function endDraft() {
  draft = held = null;
  updateDraft();
}

export function updateDraft() {
  [$("traffic-overview").hidden, $("draft").hidden] = [Boolean(draft), !draft];
  canvas.classList.toggle("drafting", Boolean(draft?.isMovable));
  if (!draft) return;
  $("draft-refusal").textContent = "";
  $("zone-hint").textContent = draft.update();
  [$("take-back").hidden, $("take-back").disabled] = [!draft.most, !draft.points.length];
}

async function save(event) {
  event.preventDefault();
  const own = draft;
  $("save-draft").disabled = true;
  try {
    await own.save();
    if (own === draft) endDraft();
  } catch (error) {
    $("draft-refusal").textContent = error.message;
  }
  $("save-draft").disabled = false;
}

// A finger hides what it points at, and a calibration hangs on single pixels.
export function drawLoupe({ pen, width, height }) {
  if (!held) return;
  const [[x, y], video] = [held.point, $("video")];
  const [left, side] = [x < 0.5 ? width - LOUPE_PX - 4 : 4, (LOUPE_PX / LOUPE_ZOOM) * (video.videoWidth / width)];
  const [top, middle] = [y < 0.5 ? height - LOUPE_PX - 4 : 4, LOUPE_PX / 2];
  Object.assign(pen, { fillStyle: "#000", strokeStyle: "#fff", lineWidth: 1 });
  pen.fillRect(left, top, LOUPE_PX, LOUPE_PX);
  pen.drawImage(video, x * video.videoWidth - side / 2, y * video.videoHeight - side / 2, side, side, left, top, LOUPE_PX, LOUPE_PX);
  pen.stroke(new Path2D(`M${left} ${top} h${LOUPE_PX} v${LOUPE_PX} h-${LOUPE_PX} z m${middle} 0 v${LOUPE_PX} m-${middle} -${middle} h${LOUPE_PX}`));
}

function pointerAt({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

canvas.addEventListener("pointerdown", (event) => {
  if (!draft?.isMovable || event.button || !event.isPrimary) return;
  const [x, y] = pointerAt(event);
  const away = (point) => Math.hypot((point[0] - x) * canvas.clientWidth, (point[1] - y) * canvas.clientHeight);
  let [point] = draft.points.filter((each) => away(each) <= (GRIP_PX[event.pointerType] ?? GRIP_PX.mouse)).sort((one, other) => away(one) - away(other));
  if (!point && draft.points.length < draft.most) draft.points.push((point = [x, y]));
  if (!point) return;
  // The focus stays in the field that has it.
  event.preventDefault();
  held = { point, offset: [point[0] - x, point[1] - y] };
  canvas.setPointerCapture(event.pointerId);
  updateDraft();
});
canvas.addEventListener("pointermove", (event) => {
  if (!held || !event.isPrimary) return;
  pointerAt(event).forEach((share, axis) => (held.point[axis] = Math.min(1, Math.max(0, share + held.offset[axis]))));
  updateDraft();
});
canvas.addEventListener("lostpointercapture", () => (held = null));

$("take-back").onclick = () => (draft.points.pop(), updateDraft());
$("cancel-zone").onclick = endDraft;
$("draft").addEventListener("submit", save);
// Esc would close the whole player.
document.addEventListener("keydown", (event) => event.key === "Escape" && draft && (event.preventDefault(), endDraft()));
