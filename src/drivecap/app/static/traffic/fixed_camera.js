// What is stored of the open fixed camera, and the saving of changes to it.
import { json } from "../api.js";
import { $ } from "../dom.js";
import { followJobs, jobStates } from "../jobs.js";
import { announceChange, onContentsChange } from "../library.js";

const NOTHING = { isLoaded: false, fault: "", shapes: [], ground: {}, distances: [], flows: {}, unjudged: [], is_current: true, has_neighbors: false };
export const camera = { source: null, ...NOTHING };
const listeners = [];
let latest = 0; // the number of the last reload, which alone counts

export const onCameraChange = (listener) => listeners.push(listener);
export const cameraPath = (name, source = camera.source) => `sources/${source.id}/${name}`;
const states = () => (camera.source ? jobStates(camera.source.id) : []);
export const isCounting = () => states().some((state) => state !== "failed");
export const hasFailed = () => states().length > 0 && !isCounting() && !camera.is_current;

function tell() {
  $("zones").hidden = !camera.source;
  for (const listener of listeners) listener();
}

export function showCamera(source) {
  Object.assign(camera, NOTHING, { source });
  tell();
  reload();
}

async function reload() {
  const own = ++latest;
  if (!camera.source) return;
  const stored = await Promise.all(["zones", "ground", "passages"].map((name) => json(cameraPath(name)))).then(
    ([shapes, ground, passages]) => ({ isLoaded: true, shapes, ...ground, ...passages }),
    (error) => ({ fault: error.message }),
  );
  if (own !== latest) return;
  Object.assign(camera, NOTHING, stored);
  tell();
}

// Sends a request that starts the job of counting. A refusal is thrown.
async function count(path, options) {
  const job = await json(path, options);
  await followJobs();
  // A job that was done before the page saw it is announced by nobody else.
  if (!jobStates(job.subject).length) await announceChange();
  await reload();
}

export const countAgain = () => count(cameraPath("passages"), { method: "POST" });
export const saveGround = (body) => count(cameraPath("ground"), { method: "PUT", body });

// The change is made to what is stored now, which another tab may have added to.
export async function saveShapes(changed, source = camera.source) {
  const path = cameraPath("zones", source);
  await count(path, { method: "PUT", body: changed(await json(path)) });
}

let wasCounting = false;
addEventListener("jobs", () => {
  if (isCounting() !== wasCounting) tell();
  wasCounting = isCounting();
});
// Verdicts and finished jobs change the counts, in this tab or another.
onContentsChange(reload);
