// Lines and zones on the picture, with their arrows and running counts.
import { draft } from "./draft.js";
import { camera } from "./fixed_camera.js";
import { countText, flowsOf } from "./flows.js";
import { handle, inPixels, label, pathOf, stroke } from "./painting.js";

const [COLOR, EDITED] = ["#4de1c1", "#ffe14d"];
// A count lights up for this long after it has risen.
const FRESH_S = 0.4;
// A shorter line has room for only one label.
const ROOMY_PX = 180;
const ARROW_PX = 18;

export function drawShapes(view, time) {
  // The ground points need the whole road.
  if (draft && !draft.shape) return;
  for (const shape of camera.shapes) if (shape.name !== draft?.replaces) drawShape(view, shape, COLOR, time);
  if (!draft) return;
  drawShape(view, draft.shape, EDITED, null);
  if (draft.isMovable) for (const point of inPixels(view, draft.points)) handle(view, point, EDITED);
}

// With no time, the shape has no counts.
function drawShape(view, shape, color, time) {
  const corners = inPixels(view, shape.points);
  if (corners.length < 2) return;
  const outline = pathOf(corners, shape.is_zone);
  if (shape.is_zone) Object.assign(view.pen, { fillStyle: `${color}28` }).fill(outline);
  stroke(view, outline, color);
  const flows = flowsOf(shape);
  if (shape.is_zone || (Math.hypot(corners[1][0] - corners[0][0], corners[1][1] - corners[0][1]) < ROOMY_PX && time !== null)) {
    const middle = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
    if (time !== null) label(view, [shape.name, ...flows.map((flow) => flow.arrow + countText(flow, time))].join("  "), middle, [0, 0], color);
    return;
  }
  for (const flow of flows) {
    const name = flow.label === flow.words ? "" : `${flow.label} `;
    const isFresh = flow.times_s?.some((each) => each <= time && time < each + FRESH_S);
    drawArrow(view, corners, flow.toward, time === null ? "" : name + countText(flow, time), isFresh ? "#fff" : color);
  }
  const [first] = corners.toSorted((one, other) => one[0] + one[1] - other[0] - other[1]);
  if (time !== null) label(view, shape.name, first, [0.6, 0], "#fff");
}

// It leaves the middle of the line at a right angle, to the side that the direction leads to.
function drawArrow(view, [[x0, y0], [x1, y1]], toward, text, color) {
  const length = Math.hypot(x1 - x0, y1 - y0) || 1;
  const sign = (y0 - y1) * toward[0] + (x1 - x0) * toward[1] < 0 ? -1 : 1;
  const [right, down] = [(sign * (y0 - y1)) / length, (sign * (x1 - x0)) / length];
  const at = (out, along = 0) => [(x0 + x1) / 2 + out * right + along * down, (y0 + y1) / 2 + out * down - along * right];
  const arrow = pathOf([at(0), at(ARROW_PX)]);
  arrow.addPath(pathOf([at(ARROW_PX - 5, -5), at(ARROW_PX), at(ARROW_PX - 5, 5)]));
  stroke(view, arrow, color);
  if (text) label(view, text, at(ARROW_PX + 3), [right, down], color);
}
