// The page's one state. It lives in the address, so that Reload, Back, bookmarks and new tabs agree.
//   view: "library", with find, order and offset, or "statistics", with filters and by
//   text, query, filters, sort, images, like, right, wrong, concept, encoder, similar, count: a search, whose query outranks its text
//   collection: a name        map: whether it is shown        open: the moment in the player
import { el } from "./dom.js";

export let state = {};
export let fault = ""; // why the address holds no state, if it should
let draw = () => {};
let retreat = null; // while the browser is going back, a promise of its arrival

const TYPES = new Map(Object.entries({
  view: String, collection: String, text: String, query: Object, filters: Object, images: Array,
  like: Object, right: Array, wrong: Array, concept: String, encoder: String, similar: Boolean, count: Number, open: Object,
  sort: String, map: Boolean, find: String, order: String, offset: Number, by: String,
}));
const LONGEST_RETREAT_MS = 2000;
const DAMAGED = "It is cut off or damaged. Copy the whole link again.";
const isBlank = (value) => !value || (typeof value === "object" && !Object.keys(value).length);

function faultOf(saved) {
  if (saved === null || Object.getPrototypeOf(saved) !== Object.prototype) return DAMAGED;
  for (const [key, value] of Object.entries(saved)) {
    if (!TYPES.has(key)) return `It holds “${key}”, which is none of ${[...TYPES.keys()].join(", ")}.`;
    const fits = key === "view" ? ["library", "statistics"].includes(value) : value?.constructor === TYPES.get(key);
    if (value && !fits) return `Its “${key}” cannot be ${JSON.stringify(value)}.`;
  }
  return "";
}

function read() {
  try {
    const saved = JSON.parse(decodeURIComponent(location.hash.slice(1)) || "{}");
    fault = faultOf(saved);
    state = fault ? {} : saved;
  } catch {
    [state, fault] = [{}, DAMAGED];
  }
}

export function addressOf(next) {
  const kept = Object.entries(next).filter(([, value]) => !isBlank(value));
  return kept.length ? `#${encodeURIComponent(JSON.stringify(Object.fromEntries(kept)))}` : location.pathname;
}

export function go(next, { replace = false } = {}) {
  // Going back takes a moment, and would undo a step that was taken meanwhile.
  if (retreat) return void retreat.then(() => go(next, { replace }));
  const address = addressOf(next);
  if (replace || address === addressOf(state)) history.replaceState(history.state, "", address);
  else history.pushState({ cameFrom: addressOf(state) }, "", address);
  read();
  draw();
}

// Going back, where that leads to the same state, keeps the history from filling with closed players.
export function retreatTo(next) {
  if (retreat) return;
  if (history.state?.cameFrom !== addressOf(next)) return go(next, { replace: true });
  retreat = new Promise((arrived) => {
    addEventListener("popstate", arrived, { once: true });
    // The browser may have dropped that entry.
    setTimeout(arrived, LONGEST_RETREAT_MS);
  }).then(() => (retreat = null));
  history.back();
}

// A changed search starts again at its first page.
export function changeSearch(changes) {
  const { text, query, filters, images, like, right, wrong, concept, encoder, sort, map } = state;
  go({ text, query, filters, images, like, right, wrong, concept, encoder, sort, map, ...changes });
}

// Makes a link lead to the state that `target` returns. It can be opened in a new tab too.
export function leadTo(anchor, target) {
  anchor.href = addressOf(target());
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const next = target();
    go(next);
    if (!next.open) scrollTo(0, 0);
  };
  return anchor;
}

export const link = (target, properties, ...children) => leadTo(el("a", properties, ...children), target);

export function followAddress(listener) {
  draw = listener;
  addEventListener("popstate", () => (read(), draw()));
  read();
  draw();
}
