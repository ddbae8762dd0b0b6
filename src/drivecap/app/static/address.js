// The page's one state. It lives in the address, so that Reload, Back, bookmarks and new tabs agree.
//   view: "library"            collection: a name
//   text, query, filters, images, like, right, wrong, concept, encoder, similar, count: a search, whose query outranks its text
//   open: the moment in the player

export let state = {};
export let fault = ""; // why the address holds no state, if it should
let draw = () => {};

const TYPES = new Map(Object.entries({
  view: String, collection: String, text: String, query: Object, filters: Object, images: Array,
  like: Object, right: Array, wrong: Array, concept: String, encoder: String, similar: Boolean, count: Number, open: Object,
}));
const DAMAGED = "It is cut off or damaged. Copy the whole link again.";
const isBlank = (value) => !value || (typeof value === "object" && !Object.keys(value).length);

function faultOf(saved) {
  if (saved === null || Object.getPrototypeOf(saved) !== Object.prototype) return DAMAGED;
  for (const [key, value] of Object.entries(saved)) {
    if (!TYPES.has(key)) return `It holds “${key}”, which is none of ${[...TYPES.keys()].join(", ")}.`;
    const fits = key === "view" ? value === "library" : value?.constructor === TYPES.get(key);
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
  const address = addressOf(next);
  if (replace || address === addressOf(state)) history.replaceState(history.state, "", address);
  else history.pushState({ cameFrom: addressOf(state) }, "", address);
  read();
  draw();
}

// Going back, where that leads to the same state, keeps the history from filling with closed players.
export function retreatTo(next) {
  if (history.state?.cameFrom === addressOf(next)) history.back();
  else go(next, { replace: true });
}

// A changed search starts again at its first page.
export function changeSearch(changes) {
  const { text, query, filters, images, like, right, wrong, concept, encoder } = state;
  go({ text, query, filters, images, like, right, wrong, concept, encoder, ...changes });
}

export function followAddress(listener) {
  draw = listener;
  addEventListener("popstate", () => (read(), draw()));
  read();
  draw();
}
