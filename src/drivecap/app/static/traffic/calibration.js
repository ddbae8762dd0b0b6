// Calibrating by clicking ground points, with a grid on the road by which to judge the fit.
import { json } from "../api.js";
import { $, reporting } from "../dom.js";
import { beginDraft, draft, updateDraft } from "./draft.js";
import { camera, cameraPath, onCameraChange, saveGround } from "./fixed_camera.js";
import { groundEntries, groundForm, loadGround, mostPoints, nameOf, updateFields } from "./ground_fields.js";
import { handle, inPixels, label, pathOf, stroke } from "./painting.js";

const [POINT, GRID] = ["#ffe14d", "#7fd4ffc0"];
const TYPING_MS = 200;
const UNCALIBRATED = "Speeds and lengths are unknown until you mark four points on the road whose distances you know.";

// Keeps the fit of some entries. It asks once they have stopped changing, and only the last answer counts.
function fitter(show) {
  let [asked, timer] = ["", 0];
  const state = { fit: null, refusal: "" };
  const settle = (fit, refusal = "") => show(Object.assign(state, { fit, refusal }));
  state.follow = (body) => {
    const own = JSON.stringify([camera.source?.id, body]);
    if (own === asked) return;
    asked = own;
    clearTimeout(timer);
    if (!body) return settle(null);
    const path = cameraPath("ground/fit");
    const ask = () => json(path, { body }).then((fit) => own === asked && settle(fit), (error) => own === asked && settle(null, error.message));
    timer = setTimeout(ask, TYPING_MS);
  };
  return state;
}

const isCalibrated = () => Object.keys(camera.ground).length > 0;
const isEditing = () => draft?.form === $("ground");
const inWords = ({ fit, refusal }) => (fit ? `${fit.report} The grid has squares of ${fit.cell_m} m, and covers the road that can be measured.` : refusal);

const saved = fitter(drawPanel);
const edited = fitter((state) => {
  $("ground-fit").textContent = inWords(state);
  $("ground-fit").className = state.fit ? "" : "error";
});

function drawPanel() {
  $("calibration").textContent = isCalibrated() ? inWords(saved) : camera.isLoaded ? UNCALIBRATED : "";
  [$("calibrate").textContent, $("calibrate").disabled] = [isCalibrated() ? "Edit the points" : "Calibrate", !camera.isLoaded];
  $("remove-calibration").hidden = $("grid-choice").hidden = !isCalibrated();
}

function update() {
  updateFields(updateDraft);
  edited.follow(groundEntries());
  draft.most = mostPoints();
  const missing = 4 - draft.points.length;
  if (draft.points.length > draft.most) return "A rectangle has four corners. Take back the other points.";
  if (missing > 0 && groundForm() === "rectangle") return `Click the corners of a large rectangle on the road, going round it: ${missing} to go. The ends of lane markings serve well.`;
  if (missing > 0) return `Click points on the road, spread over the part that you measure: at least ${missing} more.`;
  return groundEntries() ? "Drag a point to adjust it. The grid should lie flat on the road, and its squares be true to scale." : "Now fill in what you know.";
}

async function save() {
  const entries = groundEntries();
  if (!entries) throw new Error("A calibration needs four points or more, and all of their numbers.");
  // The refusal is already on the page.
  await saveGround(entries).catch((error) => Promise.reject(error.message === edited.refusal ? new Error("Nothing was saved.") : error));
}

export function drawCalibration(view) {
  const { fit } = isEditing() ? edited : $("show-grid").checked ? saved : {};
  const grid = new Path2D();
  for (const [x0, y0, x1, y1] of fit?.grid ?? []) grid.addPath(pathOf(inPixels(view, [[x0, y0], [x1, y1]])));
  Object.assign(view.pen, { strokeStyle: GRID, lineWidth: 1 }).stroke(grid);
  if (!isEditing()) return;
  const points = inPixels(view, draft.points);
  if (groundForm() === "rectangle") stroke(view, pathOf(points, points.length === 4), POINT, 1);
  points.forEach(([x, y], row) => {
    handle(view, [x, y], POINT);
    label(view, nameOf(draft.points[row]), [x + 8, y - 6], [1, -1], POINT);
  });
}

const removeNow = reporting(() => saveGround({}));

$("calibrate").onclick = () => beginDraft({ form: $("ground"), title: "Calibrate", points: loadGround(camera), isMovable: true, update, save });
$("remove-calibration").onclick = () => confirm("Remove the ground points, and the speeds and lengths that they give?") && removeNow();
$("ground-form").onchange = updateDraft;
onCameraChange(() => {
  saved.follow(isCalibrated() ? { ground: camera.ground, distances: camera.distances } : null);
  drawPanel();
});
