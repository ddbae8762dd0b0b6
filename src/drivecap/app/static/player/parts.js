// Things that the server gives for one part of a source at a time.
import { json } from "../api.js";
import { partAt } from "./playback.js";

const RETRY_MS = 2000;

// Returns a function that gives the part at a time: null while it loads, or {error} until it is tried again.
export function partLoader(name, prepare = (part) => part) {
  let [address, part] = [null, null];
  async function fetchPart(wanted) {
    const loaded = await json(wanted).then(prepare, (error) => ({ error: error.message }));
    if (address !== wanted) return;
    part = loaded;
    if (loaded.error) setTimeout(() => address === wanted && (address = null), RETRY_MS);
  }
  return (source, time) => {
    const wanted = `sources/${source.id}/${name}/${partAt(source, time)}`;
    if (wanted !== address) {
      [address, part] = [wanted, null];
      fetchPart(wanted);
    }
    return part;
  };
}
