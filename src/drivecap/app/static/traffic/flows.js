// A line's two directions, or a zone's entries, with their counts.
import { $ } from "../dom.js";
import { camera } from "./fixed_camera.js";

// `toward` is the way in the picture, with y down.
const SIDEWAYS = [
  { direction: "left_to_right", words: "left to right", arrow: "→", toward: [1, 0], example: "eastbound" },
  { direction: "right_to_left", words: "right to left", arrow: "←", toward: [-1, 0], example: "westbound" },
];
const LENGTHWAYS = [
  { direction: "toward_camera", words: "toward the camera", arrow: "↓", toward: [0, 1], example: "southbound" },
  { direction: "away_from_camera", words: "away from the camera", arrow: "↑", toward: [0, -1], example: "northbound" },
];
const ENTERING = { direction: "", words: "entered", arrow: "" };

// The pair is chosen as in `ways_over`.
export function waysOver({ points: [[x0, y0], [x1, y1]], direction_names = {} }) {
  const [named] = Object.keys(direction_names);
  const aspect = $("video").videoHeight / $("video").videoWidth;
  const isSideways = named ? named.includes("left") : Math.abs(y1 - y0) * aspect >= Math.abs(x1 - x0);
  return isSideways ? SIDEWAYS : LENGTHWAYS;
}

// Each has its `label`, and, if the shape was counted as it is now, `times_s` and `speed`.
export function flowsOf(shape) {
  const counted = camera.shapes.includes(shape) && Object.hasOwn(camera.flows, shape.name) ? camera.flows[shape.name] : [];
  const flowIn = (way) => counted.find(({ direction }) => direction === way.direction);
  const ways = shape.is_zone ? [ENTERING] : counted.length ? [...SIDEWAYS, ...LENGTHWAYS].filter(flowIn) : waysOver(shape);
  return ways.map((way) => ({ ...way, ...flowIn(way), label: shape.direction_names?.[way.direction] ?? way.words }));
}

// How many have passed by a time. Where footage could not be judged that is the least, and none is no answer.
export function countText({ times_s }, time = Infinity) {
  if (!times_s) return "?";
  const count = times_s.findLastIndex((each) => each <= time) + 1;
  const isWhole = !camera.unjudged.some(({ start_s }) => start_s <= time);
  return isWhole || count ? `${count.toLocaleString("en")}${isWhole ? "" : "+"}` : "?";
}

export const speedText = (speed) => (speed ? `${Math.round(3.6 * speed.mean_mps)} km/h` : "");
