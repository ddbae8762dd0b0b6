// The shown moments on a map, which the server lays out. A drag across it searches that area.
import { go, state } from "../address.js";
import { json } from "../api.js";
import { $, counted, el, reporting, svg } from "../dom.js";
import { library } from "../library.js";
import { linkTo } from "./card.js";
import { changeFilters } from "./filters.js";
import { shownMoments } from "./results.js";

const MOST_NUMBERED = 24;
const LEAST_DRAG_PX = 8;
const drawing = $("map-drawing");
let [map, asking, dragFrom] = [null, new AbortController(), null];

const cardOf = (rank) => $("results").querySelectorAll(".card")[rank - 1];

function pin({ x, y, label, label_x = x, label_y = y, color }, { moment, rank }) {
  const node = svg(
    "g",
    { class: "pin", fill: color },
    svg("title", {}, `${rank}. ${moment.source}: ${moment.caption}`),
    svg("line", { x1: x, y1: y, x2: label_x, y2: label_y, stroke: color }),
    svg("ellipse", { cx: x, cy: y, rx: 3, ry: 3 }),
    svg("circle", { cx: label_x, cy: label_y, r: label ? 11 : 6 }),
    svg("text", { x: label_x, y: label_y + 4 }, label),
  );
  node.onclick = () => go({ ...state, open: linkTo(moment) });
  const card = cardOf(rank);
  if (card && label) card.dataset.rank = label;
  for (const [name, isOver] of [["onpointerenter", true], ["onpointerleave", false]]) {
    node[name] = () => [node, card].forEach((each) => each?.classList.toggle("pointed", isOver));
    if (card) card[name] = node[name];
  }
  return node;
}

function draw(placed, height) {
  const [length, words] = map.scale;
  drawing.replaceChildren(
    ...map.tiles.map(({ url, x, y, side }) => svg("image", { href: url, x, y, width: side, height: side })),
    ...map.routes.map(({ points, color, name }) => svg("polyline", { points, stroke: color }, svg("title", {}, name))),
    ...map.pins.map((each, place) => pin(each, placed[place])).reverse(),
    svg("path", { class: "scale", d: `M12 ${height - 18}v6h${length}v-6` }),
    svg("text", { class: "scale", x: 18, y: height - 18 }, words),
    svg("text", { class: "scale", x: 12, y: 20 }, map.corners[0].map((degrees) => degrees.toFixed(4)).join(", ")),
  );
  const key = ([name, color]) => el("span", {}, svg("svg", { width: 10, height: 10 }, svg("circle", { cx: 5, cy: 5, r: 5, fill: color })), ` ${name}`);
  $("map-key").replaceChildren(...Object.entries(map.colors).map(key));
}

const showMap = reporting(async () => {
  asking.abort();
  asking = new AbortController();
  const moments = shownMoments();
  $("map").hidden = !state.map || !moments.length || $("show-map").hidden;
  if ($("map").hidden) return;
  const placed = moments.map((moment, place) => ({ moment, rank: place + 1 })).filter(({ moment }) => moment.latitude !== null);
  const lacking = moments.length - placed.length;
  $("map-note").textContent = [
    lacking && `No position is known for ${lacking} of ${counted(moments.length, "moment")}.`,
    !$("more").hidden && `Only the first ${moments.length} are drawn.`,
  ].filter(Boolean).join(" ");
  drawing.toggleAttribute("hidden", ($("map-area").hidden = !placed.length));
  for (const node of [drawing, $("map-key")]) node.replaceChildren();
  if (!placed.length) return;
  const places = placed.map(({ moment: { source_id, latitude, longitude }, rank }) => ({ source_id, latitude, longitude, label: rank <= MOST_NUMBERED ? String(rank) : "" }));
  const [width, height] = [drawing.clientWidth, drawing.clientHeight];
  map = await json("map", { body: { places, filters: state.filters, by: Object.keys(library.tags)[0], width, height }, signal: asking.signal });
  draw(placed, height);
});

// Undoes Web Mercator.
function degreesAt([x, y]) {
  const [north, west] = map.corners[0];
  const up = Math.asinh(Math.tan((north * Math.PI) / 180)) - (2 * Math.PI * y) / map.world_px;
  return [(Math.atan(Math.sinh(up)) * 180) / Math.PI, west + (360 * x) / map.world_px];
}

function draggedTo({ clientX, clientY }) {
  const { left, top } = drawing.getBoundingClientRect();
  const to = [clientX - left, clientY - top];
  return [Math.min, Math.max].map((end) => to.map((each, axis) => end(each, (dragFrom ?? to)[axis])));
}

drawing.onpointerdown = (event) => {
  if (event.target.closest(".pin") || (event.pointerType === "touch" && !drawing.classList.contains("choosing"))) return;
  [dragFrom] = draggedTo(event);
  drawing.setPointerCapture(event.pointerId);
};
drawing.onpointermove = (event) => {
  if (!dragFrom) return;
  const [[x, y], [right, bottom]] = draggedTo(event);
  drawing.querySelector("rect")?.remove();
  drawing.append(svg("rect", { x, y, width: right - x, height: bottom - y }));
};
drawing.onpointerup = (event) => {
  const [first, last] = draggedTo(event);
  if (first.some((each, axis) => last[axis] - each < LEAST_DRAG_PX)) return;
  const [[north, west], [south, east]] = [first, last].map(degreesAt);
  const [from, to] = east - west >= 360 ? [-180, 180] : [west, east].map((degrees) => ((degrees + 540) % 360) - 180);
  changeFilters({ box: [south, from, north, to].map((degrees) => Number(degrees.toFixed(5))) });
};
drawing.onlostpointercapture = () => {
  dragFrom = null;
  drawing.querySelector("rect")?.remove();
  drawing.classList.remove("choosing");
};
$("map-area").onclick = () => {
  drawing.classList.add("choosing");
  $("map-note").textContent = "Drag across the map.";
};
$("show-map").onclick = () => go({ ...state, map: !state.map, count: null });
addEventListener("moments", showMap);
let lastWidth = innerWidth;
addEventListener("resize", () => lastWidth !== (lastWidth = innerWidth) && showMap());
