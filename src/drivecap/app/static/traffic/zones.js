// What the player needs of the Traffic panel: a fixed camera's lines and zones, calibration and study.
import { drawCalibration } from "./calibration.js";
import { drawLoupe, endDraft } from "./draft.js";
import { showCamera } from "./fixed_camera.js";
import { drawShapes } from "./overlay.js";
import { showRunningCounts } from "./shape_list.js";
import { closeStudy } from "./study.js";
import { now } from "../player/playback.js";

export { isDrafting } from "./draft.js";

export function showZones(source) {
  endDraft();
  closeStudy();
  showCamera(source?.is_fixed_camera ? source : null);
}

export function drawZones(pen, width, height) {
  const view = { pen, width, height, labels: [] };
  pen.save();
  drawCalibration(view);
  drawShapes(view, now());
  drawLoupe(view);
  pen.restore();
  showRunningCounts(now());
}
