// Things that the server gives for one part of a source at a time.
import { json } from "../api.js";
import { partAt } from "./footage.js";
import { Recent } from "./recent.js";

const RETRY_MS = 2000;
const loaders = new Map();

// Returns a function that gives what is at an address: null while it loads, or {error} until it is tried again.
export function loader(prepare = (part) => part) {
  const recent = new Recent();
  function fetchPart(address, signal) {
    const slot = { part: null };
    json(address, { signal }).then(prepare).then(
      (part) => (slot.part = part),
      (error) => {
        slot.part = { error: error.message };
        setTimeout(() => signal.aborted || recent.drop(address), RETRY_MS);
      },
    );
    return slot;
  }
  addEventListener("playerclose", () => recent.clear());
  return (address) => recent.get(address, (signal) => fetchPart(address, signal)).part;
}

// Returns such a function of a source and a time.
export function partLoader(name, prepare) {
  const load = loader(prepare);
  loaders.set(name, (source, time) => load(`sources/${source.id}/${name}/${partAt(source, time)}`));
  return loaders.get(name);
}

export function fetchPartsAhead(source, time) {
  for (const name of source.is_log ? ["boxes", "birdseye"] : ["boxes"]) loaders.get(name)(source, time);
}
