// The camera's traffic study in short, with links to its page and its counts.
import { json } from "../api.js";
import { $, counted, el } from "../dom.js";
import { camera, cameraPath, isCounting, onCameraChange } from "./fixed_camera.js";
import { speedText } from "./flows.js";

// An interval that was judged for less than this share of its length is hatched, as on the study's page.
const WHOLE = 0.95;
let study = null;
let [isAsking, isOutdated] = [false, false];

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const size = ({ counts }) => sum(Object.values(counts));
const total = ({ movements }) => sum(movements.map(size));
const isUnknown = (period) => !period.judged_s && !period.movements.length;
const totalText = (period) => (isUnknown(period) ? "unknown" : counted(total(period), "road user"));
const startText = ({ start }) => (study.has_clock ? start.slice(11) : start);
const address = (suffix) => `${cameraPath(`study${suffix}`)}?every_s=${$("study-interval").value}`;

export const closeStudy = () => ($("study").open = false);

// A long camera's study takes a while, so one is asked for at a time, and only while it is open.
async function refresh() {
  isOutdated = true;
  const obstacle = isCounting() ? "Counting…" : camera.is_current ? "" : "Count again first, since the lines have changed.";
  const canAsk = $("study").open && camera.isLoaded && !obstacle;
  // The last results fade, and keep their place until the next have come.
  $("study-results").inert = true;
  $("study-results").hidden ||= !canAsk;
  $("study-state").textContent = camera.fault || obstacle || "Studying…";
  if (isAsking || !canAsk) return;
  [isAsking, isOutdated] = [true, false];
  const answer = await json(address("")).catch((error) => error);
  isAsking = false;
  if (isOutdated) return refresh();
  const isRefused = answer instanceof Error;
  $("study-state").textContent = isRefused ? answer.message : "";
  Object.assign($("study-results"), { hidden: isRefused, inert: false });
  if (!isRefused) draw(answer);
}

function draw(next) {
  study = next;
  const files = study.files > 1 ? ` in ${study.files} consecutive files` : "";
  $("study-scope").textContent = `${study.duration} of footage${files}${study.has_clock ? `, from ${study.whole.start}` : ""}.`;
  $("study-caveats").replaceChildren(...study.caveats.map((caveat) => el("p", {}, caveat)));
  const name = study.camera.split("/").at(-1).replace(/\.\w+$/, "");
  $("open-study").href = `api/${address(".html")}`;
  Object.assign($("download-study"), { href: `api/${address(".html")}`, download: `${name} study.html` });
  Object.assign($("download-counts"), { href: `api/${address(".csv")}`, download: `${name} counts.csv` });
  const most = Math.max(1, ...study.intervals.map(total));
  $("study-chart").hidden = $("study-axis").hidden = study.intervals.length < 2;
  $("study-axis").replaceChildren(...[0, -1].map((row) => el("span", {}, `from ${startText(study.intervals.at(row))}`)));
  $("study-chart").replaceChildren(...study.intervals.map((period) => column(period, most)));
  showPeriod(study.whole);
}

function column(period, most) {
  const [words, bar] = [`From ${startText(period)}: ${totalText(period)}`, el("i")];
  bar.style.height = `${(100 * total(period)) / most}%`;
  const className = period.judged_s < WHOLE * $("study-interval").value ? "partial" : "";
  const count = el("span", {}, isUnknown(period) ? "?" : String(total(period)));
  return el("button", { className, title: words, ariaLabel: words, onclick: () => showPeriod(period) }, count, el("div", {}, bar));
}

function showPeriod(period) {
  const isWhole = period === study.whole;
  [...$("study-chart").children].forEach((node, row) => (node.ariaPressed = study.intervals[row] === period));
  const judged = period.judged_s && period.judged_s < $("study-interval").value ? ` in the ${Math.ceil(period.judged_s)} s judged` : "";
  $("study-total").textContent = isWhole ? `In all: ${totalText(period)}` : `From ${startText(period)}: ${totalText(period)}${judged}`;
  $("study-whole").hidden = isWhole;
  $("movements").replaceChildren(...period.movements.map((movement) => row(movement, size(period.movements[0]))));
}

function row(movement, most) {
  const [categories, bar] = [Object.entries(movement.counts).map(([name, count]) => `${name} ${count.toLocaleString("en")}`), el("i")];
  bar.style.width = `${(100 * size(movement)) / most}%`;
  const { speed } = movement;
  const details = el("p", { className: "quiet" }, [...categories, ...(speed ? [`${speedText(speed)} on average (${speed.measured} measured)`] : [])].join(" · "));
  return el("li", {}, el("div", { className: "flow" }, el("span", { className: "spacer" }, movement.name), el("b", {}, size(movement).toLocaleString("en"))), bar, details);
}

$("study").ontoggle = $("study-interval").onchange = refresh;
$("study-whole").onclick = () => showPeriod(study.whole);
onCameraChange(refresh);
