// What the server tells of each source. The last few are kept while the player is open.
import { json } from "../api.js";
import { onContentsChange } from "../library.js";
import { Recent } from "./recent.js";

const FINDINGS = ["events", "places", "unknown_kinds", "unknown_reasons", "unknown_stretches"];
const recent = new Recent();
let changes = 0; // to the library. A source's `changesSeen` says how many of them its events reflect.

async function fetchDetail(id, signal) {
  const changesSeen = changes;
  try {
    return { ...(await json(`sources/${encodeURIComponent(id)}`, { signal })), changesSeen };
  } catch (error) {
    if (!signal.aborted) recent.drop(id);
    throw error;
  }
}

export const detailOf = (id) => recent.get(id, (signal) => fetchDetail(id, signal));

// Takes the events that the server returned for a change, which need not be fetched again once it is announced.
export const takeEvents = (source, events) => Object.assign(source, { events, changesSeen: source.changesSeen + 1 });

// Another tab, new lines or a calibration may have changed the events and what is unknown. Returns whether they differ.
export async function refreshEvents(source) {
  if (source.changesSeen >= changes) return false;
  const changesSeen = changes;
  const fresh = await json(`sources/${source.id}`);
  const changed = FINDINGS.filter((name) => JSON.stringify(fresh[name]) !== JSON.stringify(source[name]));
  Object.assign(source, { changesSeen }, Object.fromEntries(changed.map((name) => [name, fresh[name]])));
  return changed.length > 0;
}

onContentsChange(() => changes++);
addEventListener("playerclose", () => recent.clear());
