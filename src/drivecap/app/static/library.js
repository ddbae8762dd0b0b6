// What the library holds, kept the same in all tabs.
import { json } from "./api.js";
import { reporting } from "./dom.js";

export const library = {};
// The random name of an upload's own folder means nothing to people.
const UPLOADS = /^.*01_raw[\\/]uploads([\\/][0-9a-f]{12})?/;
const otherTabs = new BroadcastChannel("drivecap");
const [listeners, contentListeners] = [[], []];

export const defaultEncoder = () => library.indexed_encoders[0] ?? library.encoders[0];
export const folderName = (folder) => folder.replace(UPLOADS, "Upload").split(/[\\/]/).slice(-2).join("/");
export const onLibraryChange = (listener) => listeners.push(listener);
// These hear of changed labels, collections and sources, and whether the page already shows the change.
export const onContentsChange = (listener) => contentListeners.push(listener);

// Returns a function that fetches a page of sources. Each call abandons the one before.
export function sourcePager() {
  let asking;
  return (parameters) => {
    asking?.abort();
    asking = new AbortController();
    return json(`library?${new URLSearchParams(parameters)}`, { signal: asking.signal });
  };
}

export async function refreshLibrary() {
  Object.assign(library, await json("library?limit=0"));
  for (const listener of listeners) listener();
}

async function takeIn(isShown) {
  await refreshLibrary();
  for (const listener of contentListeners) listener(isShown);
}

export function announceChange({ isShown = false } = {}) {
  otherTabs.postMessage("changed");
  return takeIn(isShown);
}

otherTabs.onmessage = reporting(() => takeIn(false));
