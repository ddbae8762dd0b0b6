// The statistics page: charts in which each bar opens its search.
import { go, link, state } from "../address.js";
import { json, request, saveAs } from "../api.js";
import { $, el, fillSelect, reporting, spoken } from "../dom.js";
import { library } from "../library.js";
import { startOver } from "../search/results.js";

const comparedBy = () => state.by ?? Object.keys(library.tags)[0] ?? "folder";
const footage = () => ({ filters: state.filters, by: comparedBy() });

function bar({ label, count, length, detail, query, sources }, longest, isHistogram) {
  const fill = el("span", { className: "fill" });
  fill.style.setProperty("--share", longest ? length / longest : 0);
  const parts = [
    el("span", { className: "label", title: label }, label),
    el("span", { className: "track" }, fill, el("b", {}, count || !isHistogram ? count.toLocaleString("en") : "")),
    !isHistogram && el("span", { className: "quiet" }, detail),
  ];
  const properties = { className: "chart-bar", title: isHistogram ? detail : "" };
  const search = () => ({ query, filters: { ...state.filters, ...(sources.length && { sources }) }, sort: query.find.type === "event" && "risk" });
  return count ? link(search, properties, ...parts) : el("span", properties, ...parts);
}

function chart({ title, note, bars, is_histogram }) {
  const longest = Math.max(...bars.map(({ length }) => length));
  const drawn = el("div", { className: is_histogram ? "histogram" : "bars" }, ...bars.map((each) => bar(each, longest, is_histogram)));
  return el("section", { className: "chart" }, el("h2", {}, title), drawn, note && el("p", { className: "quiet" }, note));
}

export async function showStatistics() {
  fillSelect($("compare"), [...Object.keys(library.tags), "folder", "source"].map((name) => [name, `Compare by ${spoken(name).toLowerCase()}`]));
  $("compare").value = comparedBy();
  $("statistics-heading").textContent = "Counting…";
  for (const id of ["charts", "statistics-notes"]) $(id).replaceChildren();
  try {
    const { headline, caveats, charts } = await json("stats/charts", { body: footage(), signal: startOver() });
    $("statistics-heading").textContent = headline;
    $("statistics-notes").append(...[...caveats, charts.length ? "A bar opens its search." : "No event was found in this footage."].map((line) => el("p", {}, line)));
    $("charts").append(...charts.map(chart));
  } catch (error) {
    if (error.name !== "AbortError") $("statistics-heading").textContent = error.message;
  }
}

$("compare").onchange = () => go({ ...state, by: $("compare").value });
$("save-statistics").onclick = reporting(async () => saveAs(await request("stats/page", { body: footage() })));
