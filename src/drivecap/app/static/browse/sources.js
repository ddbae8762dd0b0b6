// The library page: the sources, a page at a time, each of which opens in the player.
import { go, link, state } from "../address.js";
import { request } from "../api.js";
import { $, counted, dateAndTime, el, lengthOfTime, onSubmit, reporting, spoken } from "../dom.js";
import { startJob } from "../jobs.js";
import { announceChange, folderName, library, sourcePager } from "../library.js";
import { linkTo, picture, riskTag } from "../search/card.js";
import { setMoments } from "../search/results.js";
import { removeSource } from "./removing.js";

const PAGE = 50;
const PICTURE_AT_S = 3;
const fetchPage = sourcePager();
const ticked = new Set(); // the ids of the sources to tag

const whole = ({ id, camera, duration_s }) => ({ source_id: id, camera, start_s: 0, end_s: duration_s, time_s: 0 });

function showTicks() {
  $("tagging").hidden = !ticked.size;
  $("tagging").firstElementChild.textContent = `Tag ${counted(ticked.size, "source")}`;
}

function tickBox(ids, ariaLabel) {
  const onchange = ({ target }) => {
    for (const id of ids) target.checked ? ticked.add(id) : ticked.delete(id);
    for (const box of $("source-list").querySelectorAll("td [type=checkbox]")) box.checked = ticked.has(box.value);
    showTicks();
  };
  return el("input", { type: "checkbox", value: ids[0], ariaLabel, checked: ids.every((id) => ticked.has(id)), onchange });
}

function row(source) {
  const { id, name, events } = source;
  const tags = [source.origin === "synthetic" && "synthetic", source.state !== "ready" && source.state].filter(Boolean);
  const about = [folderName(source.folder), ...Object.entries(source.tags).map(([tag, value]) => `${spoken(tag)}: ${value}`)];
  const words = el("span", {}, el("b", {}, name), ...tags.map((tag) => el("span", { className: "tag" }, tag)), el("span", { className: "quiet", title: source.folder }, about.join(" · ")));
  const toEvents = () => ({ filters: { sources: [id] }, sort: "risk" });
  const cells = {
    tick: [tickBox([id], `Choose ${name}`)],
    source: [link(() => ({ ...state, open: linkTo(whole(source)) }), {}, picture({ ...whole(source), time_s: Math.min(PICTURE_AT_S, source.duration_s / 2) }), words)],
    type: [source.type],
    date: [dateAndTime(source)],
    length: [lengthOfTime(source.duration_s)],
    events: [events ? link(toEvents, {}, counted(events, "event")) : events === 0 ? "None found" : "Unknown", " ", riskTag(source.risk)],
    actions: [
      ["not indexed", "changed"].includes(source.state) && el("button", { onclick: () => startJob(`sources/${id}/index`) }, "Index"),
      el("a", { className: "button", href: `api/stats/page?sources=${id}` }, "Report"),
      el("button", { ariaLabel: `Remove ${name}`, disabled: source.state === "removing", onclick: () => removeSource(source, () => ticked.delete(id)) }, "Remove"),
    ],
  };
  return el("tr", {}, ...Object.entries(cells).map(([className, nodes]) => el("td", { className }, ...nodes)));
}

export const showSources = reporting(async () => {
  const { find = "", order = "name", offset = 0 } = state;
  if (document.activeElement !== $("find-source")) $("find-source").value = find;
  $("source-order").value = order;
  $("tag-names").replaceChildren(...Object.keys(library.tags).map((value) => el("option", { value })));
  showTicks();
  const { sources, fitting_count } = await fetchPage({ find, order, offset, limit: PAGE });
  if (state.view !== "library") return;
  // The last source of the last page may have been removed.
  if (offset && !sources.length) return go({ ...state, offset: Math.max(0, Math.min(offset, fitting_count) - PAGE) }, { replace: true });
  $("library-heading").textContent = find ? `${fitting_count.toLocaleString("en")} of ${counted(library.source_count, "source")}` : counted(fitting_count, "source");
  setMoments(sources.map(whole));
  if (!sources.length) return $("source-list").replaceChildren(el("p", { className: "quiet" }, "No source has that name, folder, type, date, tag or state."));
  const titles = [tickBox(sources.map(({ id }) => id), "Choose all on this page"), "Source", "Type", "Recorded", "Length", "Events", ""];
  const turn = (label, to) => el("button", { disabled: to < 0 || to >= fitting_count, onclick: () => (go({ ...state, offset: to }), scrollTo(0, 0)) }, label);
  const shown = `${offset + 1} to ${offset + sources.length} of ${counted(fitting_count, "source")}`;
  $("source-list").replaceChildren(
    el("table", {}, el("tr", {}, ...titles.map((title) => el("th", {}, title))), ...sources.map(row)),
    fitting_count > PAGE ? el("div", { className: "row pages" }, turn("Previous", offset - PAGE), shown, turn("Next", offset + PAGE)) : "",
  );
});

$("find-source").oninput = () => go({ ...state, find: $("find-source").value, offset: 0 }, { replace: true });
$("source-order").onchange = () => go({ ...state, order: $("source-order").value, offset: 0 });
onSubmit($("tag"), async () => {
  await request("tags", { body: { ids: [...ticked], name: $("tag-name").value, value: $("tag-value").value } });
  ticked.clear();
  $("tagging").open = false;
  await announceChange();
});
