// The fields in which the places of ground points are typed, in each form that a zones file takes.
import { $, el } from "../dom.js";

const MOST_POINTS = 30;
const COLUMNS = { meters: { x: "x (m)", y: "y (m)" }, degrees: { latitude: "Latitude", longitude: "Longitude" } };
const SIDES_AND_DIAGONAL = [[0, 1], [1, 2], [2, 3], [3, 0], [0, 2]];

// A point is its [x, y] in the picture. Its name and its typed place are kept here.
const typed = new WeakMap();
let points = [];
let distances = []; // each with two `ends`, which are points, and `meters`
let rectangle = {};
let drawn = ""; // what the fields were last made for

export const groundForm = () => $("ground-form").value;
export const mostPoints = () => (groundForm() === "rectangle" ? 4 : MOST_POINTS);
export const nameOf = (point) => typed.get(point).name;
const isNumber = (value) => Number.isFinite(value);
const corners = ({ width, length }) => [[0, 0], [width, 0], [width, length], [0, length]];

// Fills the fields from a zones file's entries, and returns the points, which the caller may move, add and take.
export function loadGround({ ground, distances: stored }) {
  const entries = Object.entries(ground);
  points = entries.map(([name, { at, meters: [x, y] = [], latitude, longitude }]) => {
    const point = [...at];
    typed.set(point, { name, x, y, latitude, longitude });
    return point;
  });
  const called = (name) => points.find((point) => nameOf(point).trim().toLowerCase() === name.trim().toLowerCase());
  distances = stored.map(([one, other, meters]) => ({ ends: [called(one), called(other)], meters }));
  const places = entries.map(([, { meters }]) => meters);
  const [width, length] = places[2] ?? [];
  const isRectangle = width > 0 && length > 0 && String(places) === String(corners({ width, length }));
  [rectangle, drawn] = [isRectangle ? { width, length } : {}, ""];
  $("ground-form").value = isRectangle || !points.length ? "rectangle" : stored.length ? "distances" : places[0] ? "meters" : "degrees";
  return points;
}

// Returns the entries for a zones file, or null while a point or a number is missing.
export function groundEntries() {
  const form = groundForm();
  const place = ({ x, y, latitude, longitude }) => (form === "distances" ? {} : form === "degrees" ? { latitude, longitude } : { meters: [x, y] });
  const ground = points.map((point) => [nameOf(point), { at: [...point], ...place(typed.get(point)) }]);
  const measured = form === "distances" ? distances.filter(({ meters }) => isNumber(meters)) : [];
  const isFilled = ground.every(([, entry]) => Object.values(entry).flat().every(isNumber));
  if (points.length < 4 || points.length > mostPoints() || !isFilled || (form === "distances" && !measured.length)) return null;
  return { ground: Object.fromEntries(ground), distances: measured.map(({ ends, meters }) => [...ends.map(nameOf), meters]) };
}

// Follows a change of the points or the form. `changed` is called when a field changes them in turn.
export function updateFields(changed) {
  for (const point of points) if (!typed.has(point)) typed.set(point, { name: freeName() });
  distances = distances.filter(({ ends }) => ends.every((end) => points.includes(end)));
  if (groundForm() === "rectangle" && points.length === 4) {
    corners(rectangle).forEach(([x, y], row) => Object.assign(typed.get(points[row]), { x, y }));
  }
  if (groundForm() === "distances" && points.length >= 4 && !distances.length) {
    distances = SIDES_AND_DIAGONAL.map((rows) => ({ ends: rows.map((row) => points[row]) }));
  }
  // Making them anew would take the focus from the one that is being typed in.
  const wanted = JSON.stringify([groundForm(), points.map(nameOf), distances.length]);
  if (wanted !== drawn) $("ground-fields").replaceChildren(...fields(changed));
  drawn = wanted;
}

function freeName() {
  const names = Array.from({ length: MOST_POINTS }, (_, row) => (row < 26 ? String.fromCharCode(65 + row) : `P${row + 1}`));
  return names.find((name) => !points.some((point) => typed.get(point)?.name.toUpperCase() === name));
}

function fields(changed) {
  const number = (values, key, properties) => {
    const oninput = ({ target }) => ((values[key] = target.valueAsNumber), changed());
    return el("input", { type: "number", step: "any", value: isNumber(values[key]) ? values[key] : "", oninput, ...properties });
  };
  const button = (text, ariaLabel, act) => el("button", { type: "button", className: "plain", ariaLabel, onclick: () => (act(), changed()) }, text);
  const row = (...children) => el("div", { className: "fields" }, ...children);

  if (groundForm() === "rectangle") {
    const side = (key, words) => el("label", {}, words, number(rectangle, key, { min: 0.01 }));
    const [a = "A", b = "B", c = "C"] = points.map(nameOf);
    return [el("div", { className: "pair" }, side("width", `Width, ${a} to ${b} (m)`), side("length", `Length, ${b} to ${c} (m)`))];
  }
  if (groundForm() === "distances") {
    const end = ({ ends }, side) => {
      const onchange = ({ target }) => ((ends[side] = points[target.selectedIndex]), changed());
      return el("select", { ariaLabel: side ? "To point" : "From point", onchange }, ...points.map((point) => el("option", { selected: point === ends[side] }, nameOf(point))));
    };
    const rows = distances.map((each, index) => row(end(each, 0), "to", end(each, 1), number(each, "meters", { min: 0.01, placeholder: "meters", ariaLabel: `Distance ${index + 1} in meters` })));
    return rows.length ? [...rows, button("Add a distance", null, () => distances.push({ ends: [points[1], points.at(-1)] }))] : [];
  }
  return points.map((point) => {
    const inputs = Object.entries(COLUMNS[groundForm()]).map(([key, words]) => number(typed.get(point), key, { placeholder: words, ariaLabel: `${words} of ${nameOf(point)}` }));
    return row(el("b", {}, nameOf(point)), ...inputs, button("✕", `Remove point ${nameOf(point)}`, () => points.splice(points.indexOf(point), 1)));
  });
}
