// The grid of moments, and what stands in its place when there is none.
import { addressOf, go, state } from "../address.js";
import { FRONT, cameraLabel, json, thumbnail } from "../api.js";
import { $, clock, el, placeAlong } from "../dom.js";

const WAIT_MS = 150;
let moments = [];
export let hasFailed = false; // whether the page shows a request's failure
let running = new AbortController();

export const shownMoments = () => moments;
// This much of a moment goes into the address.
export function linkTo({ source_id, camera, start_s, end_s, time_s, track_ids, label_id, events, saved_id }) {
  // Events that were added at one time have no tracks to tell their moments apart.
  const isOfAddedEvent = events?.length === 1 && !events[0].detected && !saved_id;
  return { source_id, camera, start_s, end_s, time_s, track_ids, label_id: isOfAddedEvent ? events[0].label_id : label_id };
}
export const sameMoment = (one, other) => JSON.stringify(linkTo(one)) === JSON.stringify(linkTo(other));

function show(heading, cards, notice = []) {
  hasFailed = false;
  $("heading").textContent = heading;
  for (const id of ["reading", "suggestions"]) $(id).replaceChildren();
  $("results").replaceChildren(...cards);
  $("notice").replaceChildren(...notice);
  $("notice").hidden = !notice.length;
  $("more").hidden = $("export").hidden = true;
}

// Returns the answer, or null if it failed or a later request took its place.
export async function load(heading, path, makeBody, keepsThePage = false) {
  running.abort();
  running = new AbortController();
  const waiting = () => show(heading, Array.from({ length: 10 }, () => el("div", { className: "card waiting" })));
  const slow = keepsThePage ? 0 : setTimeout(waiting, WAIT_MS);
  try {
    return await json(path, { body: makeBody?.(), signal: running.signal });
  } catch (error) {
    if (error.name === "AbortError") return null;
    const back = history.state?.cameFrom && { label: "Undo the change", run: () => history.back() };
    const again = { label: "Try again", run: () => location.reload() };
    const actions = error.isRefusal ? [back] : [again, back];
    showNotice("That did not work", [error.message], ...actions, { label: "Start over", run: () => go({}) });
    hasFailed = true;
    return null;
  } finally {
    clearTimeout(slow);
  }
}

export function showNotice(title, words, ...actions) {
  running.abort();
  moments = [];
  const buttons = actions.filter(Boolean).map(({ label, run }, place) => el("button", { className: place ? "" : "primary", onclick: run }, label));
  show("", [], [el("h2", {}, title), el("p", {}, ...words), el("div", { className: "row" }, ...buttons)]);
}

export function showMoments(heading, found, { setsApart = false, extra } = {}) {
  moments = found;
  const cards = moments.map((moment) => card(moment, extra?.(moment)));
  const firstMiss = moments.findIndex((moment) => moment.match === "similar");
  if (setsApart && firstMiss >= 0) cards.splice(firstMiss, 0, el("h2", { className: "apart" }, `Near misses: ${firstMiss ? "these" : "these are no matches, and"} lack some of what was asked`));
  show(heading, cards);
  dispatchEvent(new Event("moments"));
}

function card(moment, extra) {
  const picture = el(
    "span",
    { className: "picture" },
    el("img", { src: thumbnail(moment), alt: "", loading: "lazy", className: moment.box ? "whole" : "" }),
    moment.box && box(moment.box),
    moment.origin !== "real" && el("span", { className: "tag" }, moment.origin),
    el("span", { className: "span" }, `${clock(moment.start_s)} – ${clock(moment.end_s)}`),
  );
  const words = el(
    "span",
    { className: "words" },
    el("b", { title: moment.path }, moment.source),
    moment.clock_time && el("span", { className: "why" }, moment.clock_time.replace(/T(.{8})\.\d+/, " $1 ").replace("Z", "UTC") + (moment.clock_guess ? " (a guess)" : "")),
    ...Object.entries(moment.tags).map(([name, value]) => el("span", { className: "why" }, `${name}: ${value}`)),
    moment.camera !== FRONT && el("span", { className: "why" }, `Camera: ${cameraLabel(moment.camera)}`),
    moment.caption && el("span", { className: "told" }, moment.caption),
    ...moment.why.filter((why) => !(moment.caption && why.endsWith(moment.caption))).map((why) => el("span", { className: "why" }, why)),
  );
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ ...state, open: linkTo(moment) });
  };
  const link = el("a", { className: "open", href: addressOf({ ...state, open: linkTo(moment) }), onclick }, picture, words);
  return el("article", { className: "card" }, link, extra);
}

function box([left, top, right, bottom]) {
  const node = placeAlong(el("span", { className: "box" }), left, right);
  Object.assign(node.style, { top: `${100 * top}%`, height: `${100 * (bottom - top)}%` });
  return node;
}
