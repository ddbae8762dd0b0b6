// The moments on the page, and what stands in their place when there is none.
import { go, state } from "../address.js";
import { json } from "../api.js";
import { $, el } from "../dom.js";
import { card, linkTo } from "./card.js";

const WAIT_MS = 150;
let moments = [];
export let hasFailed = false; // whether the page shows a request's failure
let running = new AbortController();

export const shownMoments = () => moments;
export const sameMoment = (one, other) => JSON.stringify(linkTo(one)) === JSON.stringify(linkTo(other));
export const waitingCards = (length) => Array.from({ length }, () => el("div", { className: "card waiting" }));

// Says which moments the player steps through.
export function setMoments(next) {
  moments = next;
  // By then, whoever shows them has finished the page.
  queueMicrotask(() => dispatchEvent(new Event("moments")));
}

// Abandons the requests for what the page was to show, and returns the signal for the next ones.
export function startOver() {
  running.abort();
  return (running = new AbortController()).signal;
}

export function show(heading, nodes, notice = []) {
  hasFailed = false;
  $("heading").textContent = heading;
  $("reading").replaceChildren();
  $("results").replaceChildren(...nodes);
  $("notice").replaceChildren(...notice);
  $("notice").hidden = !notice.length;
  for (const id of ["more", "export", "encoder", "sort", "show-map", "map"]) $(id).hidden = true;
}

// Returns the answer, or null if it failed or a later request took its place.
export async function load(heading, path, makeBody, keepsThePage = false) {
  const signal = startOver();
  const slow = keepsThePage ? 0 : setTimeout(() => signal.aborted || show(heading, waitingCards(10)), WAIT_MS);
  try {
    return await json(path, { body: makeBody?.(), signal });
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
  startOver();
  const buttons = actions.filter(Boolean).map(({ label, run }, place) => el("button", { className: place ? "" : "primary", onclick: run }, label));
  show("", [], [el("h2", {}, title), el("p", {}, ...words), el("div", { className: "row" }, ...buttons)]);
  setMoments([]);
}

export function showMoments(heading, found, { setsApart = false, extra } = {}) {
  const cards = found.map((moment) => card(moment, extra?.(moment)));
  const firstMiss = found.findIndex((moment) => moment.match === "similar");
  if (setsApart && firstMiss >= 0) cards.splice(firstMiss, 0, el("h2", { className: "apart" }, `Similar moments: ${firstMiss ? "these" : "these are no matches, and"} lack some of what was asked`));
  show(heading, cards);
  $("show-map").hidden = false;
  $("show-map").ariaPressed = Boolean(state.map);
  setMoments(found);
}
