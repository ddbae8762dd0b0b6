// The grid of moments, and what stands in its place when there is none.
import { FRONT, cameraLabel, thumbnail } from "./api.js";
import { $, clock, el, placeAlong } from "./dom.js";

function show(heading, cards, notice = []) {
  $("heading").textContent = heading;
  $("reading").replaceChildren();
  $("results").replaceChildren(...cards);
  $("notice").replaceChildren(...notice);
  $("notice").hidden = !notice.length;
  $("more").hidden = $("export").disabled = true;
}

export function showWaiting(heading) {
  show(heading, Array.from({ length: 10 }, () => el("div", { className: "card waiting" })));
}

export function showNotice(title, words, action) {
  const button = action && el("button", { className: "primary", onclick: action.run }, action.label);
  show("", [], [el("h2", {}, title), el("p", {}, ...words), button].filter(Boolean));
}

// How the query was read, and what keeps the moments from being the whole answer.
export function showReading({ reading, caveats }, action) {
  const button = action && el("button", { className: "chip", onclick: action.run }, action.label);
  $("reading").replaceChildren(...[`Read as: ${reading}`, ...caveats].map((line) => el("p", {}, line)), button || "");
}

export function showMoments(heading, moments, open, drop) {
  show(heading, moments.map((moment, place) => card(moment, () => open(place), drop)));
  $("export").disabled = false;
}

function card(moment, open, drop) {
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
    moment.camera !== FRONT && el("span", { className: "why" }, `Camera: ${cameraLabel(moment.camera)}`),
    moment.match === "similar" && el("span", { className: "why" }, "Similar, but no match"),
    moment.caption && el("span", { className: "told" }, moment.caption),
    ...moment.why.filter((why) => !(moment.caption && why.endsWith(moment.caption))).map((why) => el("span", { className: "why" }, why)),
  );
  const remove = drop && el("button", { className: "drop", onclick: () => drop(moment) }, "Remove");
  return el("article", { className: "card" }, el("button", { className: "open", onclick: open }, picture, words), remove);
}

function box([left, top, right, bottom]) {
  const node = placeAlong(el("span", { className: "box" }), left, right);
  Object.assign(node.style, { top: `${100 * top}%`, height: `${100 * (bottom - top)}%` });
  return node;
}
