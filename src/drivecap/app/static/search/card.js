// One moment as a card, which opens it in the player.
import { link, state } from "../address.js";
import { FRONT, cameraLabel, thumbnail } from "../api.js";
import { clock, dateAndTime, el, placeAlong } from "../dom.js";
import { LEAST_RISK, levelOf } from "../risk.js";

// This much of a moment goes into the address.
export function linkTo({ source_id, camera, start_s, end_s, time_s, track_ids, label_id, events, saved_id }) {
  // Events that were added at one time have no tracks to tell their moments apart.
  const isOfAddedEvent = events?.length === 1 && !events[0].detected && !saved_id;
  return { source_id, camera, start_s, end_s, time_s, track_ids, label_id: isOfAddedEvent ? events[0].label_id : label_id };
}

export function riskTag(risk) {
  const title = "From 0 to 1. It orders events, and is no probability.";
  return risk > LEAST_RISK && el("span", { className: `tag risk ${levelOf(risk)}`, title }, `Risk ${risk.toFixed(2)}`);
}

export function picture(moment, ...overlays) {
  const image = el("img", { src: thumbnail(moment), alt: "", loading: "lazy", className: moment.box ? "whole" : "" });
  image.onerror = () => image.replaceWith(el("span", { className: "no-picture" }, "No picture"));
  return el("span", { className: "picture" }, image, ...overlays);
}

function box([left, top, right, bottom]) {
  const node = placeAlong(el("span", { className: "box" }), left, right);
  Object.assign(node.style, { top: `${100 * top}%`, height: `${100 * (bottom - top)}%` });
  return node;
}

export function card(moment, extra) {
  const about = [dateAndTime(moment), ...Object.values(moment.tags), moment.camera !== FRONT && `Camera: ${cameraLabel(moment.camera)}`].filter(Boolean);
  const reasons = moment.why.filter((why) => !(moment.caption && why.endsWith(moment.caption)));
  const shown = picture(
    moment,
    moment.box && box(moment.box),
    el("span", { className: "tags" }, riskTag(moment.risk), moment.origin !== "real" && el("span", { className: "tag" }, moment.origin)),
    el("span", { className: "span" }, `${clock(moment.start_s)} – ${clock(moment.end_s)}`),
  );
  const words = el(
    "span",
    { className: "words" },
    moment.caption && el("span", { className: "told", title: moment.caption }, moment.caption),
    el("b", { title: moment.path }, moment.source),
    about.length && el("span", { className: "quiet" }, about.join(" · ")),
    ...reasons.map((why) => el("span", { className: "why", title: why }, why)),
  );
  return el("article", { className: "card" }, link(() => ({ ...state, open: linkTo(moment) }), { className: "open" }, shown, words), extra);
}
