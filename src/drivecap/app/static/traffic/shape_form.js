// Drawing, naming and moving a line or a zone.
// A verdict follows its line through a new name or new points, but not both at once, so they are two edits.
import { $ } from "../dom.js";
import { beginDraft, draft } from "./draft.js";
import { saveShapes } from "./fixed_camera.js";
import { flowsOf, waysOver } from "./flows.js";

const MOST_CORNERS = 100;
const directionFields = [...$("direction-names").children].map((label) => [...label.children]);

const noun = ({ is_zone }) => (is_zone ? "zone" : "line");
const isComplete = ({ points, is_zone }) => points.length >= (is_zone ? 3 : 2);

export const drawShape = (is_zone) => edit({ name: "", points: [], is_zone }, `A new ${noun({ is_zone })}`, { isNamed: true, isMovable: true });
export const renameShape = (shape) => edit(shape, `Rename “${shape.name}”`, { isNamed: true, isMovable: false });
export const moveShape = (shape) => edit(shape, `Move “${shape.name}”`, { isNamed: false, isMovable: true });

function edit(stored, title, { isNamed, isMovable }) {
  const shape = structuredClone(stored);
  // A new line's directions follow its slope as it is drawn.
  const ways = () => (shape.is_zone || !isComplete(shape) ? [] : stored.name ? flowsOf(stored) : waysOver(shape));
  directionFields.forEach(([, input], row) => (input.value = shape.direction_names?.[ways()[row].direction] ?? ""));
  [$("zone-name").value, $("zone-naming").hidden] = [shape.name, !isNamed];
  beginDraft({
    form: $("name-zone"),
    title,
    points: shape.points,
    most: !isMovable ? 0 : shape.is_zone ? MOST_CORNERS : 2,
    isMovable,
    shape,
    replaces: stored.name,
    update: () => update(shape, isNamed ? ways() : []),
    save: () => save(shape, ways(), stored.name),
  });
  // On a phone, the keyboard would cover the picture.
  if (!isMovable || (isNamed && matchMedia("(pointer: fine)").matches)) $("zone-name").select();
}

function update(shape, ways) {
  $("direction-names").hidden = !ways.length;
  ways.forEach((way, row) => {
    const [label, input] = directionFields[row];
    [label.textContent, input.placeholder] = [`${way.arrow} ${way.words}`, `e.g. ${way.example}`];
  });
  if (!draft.isMovable) return shape.is_zone ? "" : "Its directions may have names too.";
  if (shape.is_zone) return isComplete(shape) ? "Add corners, or drag them." : "Click three or more corners on the picture.";
  return isComplete(shape) ? "Drag an end to move it." : "Click its two ends on the picture, across the traffic.";
}

async function save(shape, ways, replaces) {
  if (!isComplete(shape)) throw new Error(shape.is_zone ? "A zone needs three corners or more." : "A line needs both of its ends.");
  const names = ways.map((way, row) => [way.direction, directionFields[row][1].value.trim()]).filter(([, name]) => name);
  const next = { ...shape, name: $("zone-name").value.trim(), direction_names: Object.fromEntries(names) };
  await saveShapes((stored) => (stored.some(({ name }) => name === replaces) ? stored.map((each) => (each.name === replaces ? next : each)) : [...stored, next]));
}
