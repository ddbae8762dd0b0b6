// The page's one state. It lives in the address, so that Reload, Back, bookmarks and new tabs agree.
//   view: "library"            collection: a name
//   text or query, filters, images, like, encoder, similar, count: a search
//   open: the moment in the player

export let state = {};
let draw = () => {};

function read() {
  try {
    const saved = JSON.parse(decodeURIComponent(location.hash.slice(1)));
    state = saved?.constructor === Object ? saved : {};
  } catch {
    state = {};
  }
}

const isBlank = (value) => !value || (typeof value === "object" && !Object.keys(value).length);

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
  const { text, query, filters, images, like, encoder } = state;
  go({ text, query, filters, images, like, encoder, ...changes });
}

export function followAddress(listener) {
  draw = listener;
  addEventListener("popstate", () => (read(), draw()));
  read();
  draw();
}
