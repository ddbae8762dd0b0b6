// The list of lines and zones, with their running counts.
import { $, clock, counted, el, inTurn, reporting } from "../dom.js";
import { camera, countAgain, hasFailed, isCounting, onCameraChange, saveShapes } from "./fixed_camera.js";
import { countText, flowsOf, speedText } from "./flows.js";
import { drawShape, moveShape, renameShape } from "./shape_form.js";

let running = []; // each flow, and the node with its count so far

export function showRunningCounts(time) {
  for (const [flow, node] of running) {
    const text = countText(flow, time);
    if (node.textContent !== text) node.textContent = text;
  }
}

function draw() {
  const { shapes, isLoaded } = camera;
  running = [];
  $("shapes").replaceChildren(...shapes.map(item));
  $("no-shapes").hidden = !isLoaded || shapes.length > 0;
  $("zones-fault").textContent = camera.fault;
  $("new-line").disabled = $("new-zone").disabled = !isLoaded;
  // The list of jobs lies behind the player.
  $("zone-state").textContent = isCounting() ? "Counting…" : hasFailed() ? "Counting failed. Close the player to see why." : "";
  $("uncounted").hidden = camera.is_current || isCounting();
  $("count-notes").replaceChildren(...(shapes.length ? notes() : []).map((note) => el("p", {}, note)));
}

function item(shape) {
  const flows = flowsOf(shape);
  const act = (label, onclick, disabled) => el("button", { className: "plain", ariaLabel: `${label} ${shape.name}`, onclick, disabled }, label);
  // Its verdicts must have followed one change before the next is made.
  const isWaiting = !flows[0].times_s && isCounting();
  const actions = [act("Rename", () => renameShape(shape), isWaiting), act("Move", () => moveShape(shape), isWaiting), act("Remove", () => remove(shape))];
  return el("li", {}, el("div", { className: "head" }, el("b", {}, shape.name), ...actions), ...flows.map(flowRow));
}

function flowRow(flow) {
  const soFar = el("b");
  running.push([flow, soFar]);
  const count = flow.times_s && countText(flow) !== "?" ? [soFar, ` of ${countText(flow)}`] : [isCounting() && !flow.times_s ? "counting…" : "unknown"];
  return el(
    "div",
    { className: "flow" },
    el("span", { className: "arrow", title: flow.words }, flow.arrow),
    el("span", { className: "spacer" }, flow.label),
    el("span", { className: "quiet", title: `The mean speed at the line, of ${flow.speed?.measured} measured` }, speedText(flow.speed)),
    el("span", { className: "count" }, ...count),
  );
}

function notes() {
  const gaps = [...Map.groupBy(camera.unjudged, ({ reason }) => reason)].map(([reason, [first, ...others]]) => {
    const more = others.length ? ` and in ${counted(others.length, "more part")}` : "";
    return `From ${clock(first.start_s)} to ${clock(first.end_s)}${more}, ${reason}, so there may be more (+).`;
  });
  return [`Counted so far, of all in this ${camera.has_neighbors ? "file" : "video"}. Rejected events are left out.`, ...gaps];
}

const removeNow = inTurn((source, name) => saveShapes((stored) => stored.filter((shape) => shape.name !== name), source));
const remove = ({ name }) => confirm(`Remove “${name}” and its events?`) && removeNow(camera.source, name);

$("new-line").onclick = () => drawShape(false);
$("new-zone").onclick = () => drawShape(true);
$("count-again").onclick = reporting(countAgain);
onCameraChange(draw);
// A line's directions depend on the picture's shape.
$("video").addEventListener("resize", draw);
