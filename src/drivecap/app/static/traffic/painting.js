// Strokes, handles and labels that can be read on any footage. Points are in pixels.

const DARK = "#10151cd9";
const LABEL_HEIGHT = 18;

export const inPixels = ({ width, height }, points) => points.map(([x, y]) => [x * width, y * height]);

export function pathOf(points, isClosed = false) {
  const path = new Path2D();
  for (const point of points) path.lineTo(...point);
  if (isClosed) path.closePath();
  return path;
}

export function stroke({ pen }, path, color, lineWidth = 2) {
  Object.assign(pen, { lineCap: "round", lineJoin: "round", strokeStyle: "#0007", lineWidth: lineWidth + 2 }).stroke(path);
  Object.assign(pen, { strokeStyle: color, lineWidth }).stroke(path);
}

// A ring, so that the very point stays in sight.
export function handle(view, [x, y], color) {
  const ring = new Path2D();
  ring.arc(x, y, 7, 0, 2 * Math.PI);
  stroke(view, ring, color);
}

// It touches the point from the side that `toward` leads to, stays within the picture, and gives way to earlier labels.
export function label({ pen, width, height, labels }, text, [x, y], toward, color) {
  Object.assign(pen, { font: "600 12px system-ui", textAlign: "left", textBaseline: "middle" });
  const wide = pen.measureText(text).width + 10;
  const left = Math.max(0, Math.min(width - wide, x + ((toward[0] - 1) * wide) / 2));
  const tops = [0, 0.5, -0.5, 1, -1].map((rows) => Math.max(0, Math.min(height - LABEL_HEIGHT, y + ((toward[1] - 1) / 2 + rows) * LABEL_HEIGHT)));
  const neighbors = labels.filter((other) => other.left < left + wide && left < other.left + other.wide);
  const top = tops.find((each) => neighbors.every((other) => Math.abs(other.top - each) >= LABEL_HEIGHT)) ?? tops[0];
  labels.push({ left, top, wide });
  pen.beginPath();
  pen.roundRect(left, top, wide, LABEL_HEIGHT, 5);
  Object.assign(pen, { fillStyle: DARK }).fill();
  Object.assign(pen, { fillStyle: color }).fillText(text, left + 5, top + LABEL_HEIGHT / 2 + 1);
}
