// What the library holds, and adding to it.
import { json, UNREACHABLE } from "./api.js";
import { toast } from "./dom.js";

export const library = {};
const listeners = [];

export const onLibraryChange = (listener) => listeners.push(listener);

export async function refreshLibrary() {
  Object.assign(library, await json("library"));
  for (const listener of listeners) listener();
}

async function follow(start, progress, doneMessage) {
  try {
    let job = await start();
    while (job.state === "waiting" || job.state === "running") {
      progress.update(`${job.message}…`);
      await new Promise((resolve) => setTimeout(resolve, 500));
      job = await json(`jobs/${job.id}`);
    }
    await refreshLibrary();
    progress.finish(job.state === "done" ? doneMessage : job.message, job.state !== "done");
  } catch (error) {
    progress.finish(error.message, true);
  }
}

export function indexWith(encoder) {
  const start = () => json(`encoders/${encodeURIComponent(encoder)}/index`, { method: "POST" });
  return follow(start, toast(`Indexing with ${encoder}…`), `${encoder} is ready.`);
}

export function upload(file) {
  const progress = toast(`Uploading ${file.name}`);
  const send = (resolve, reject) => {
    if (file.size > library.max_upload_mb * 2 ** 20) {
      throw new Error(`${file.name} is over ${library.max_upload_mb} MB; add it with drivecap index.`);
    }
    // fetch cannot report an upload's progress.
    const sending = new XMLHttpRequest();
    sending.open("POST", `api/uploads?name=${encodeURIComponent(file.name)}`);
    sending.responseType = "json";
    sending.upload.onprogress = (event) => progress.update(`Uploading ${file.name}`, event.loaded / event.total);
    sending.onerror = () => reject(new Error(UNREACHABLE));
    sending.onload = () =>
      sending.status < 300 ? resolve(sending.response) : reject(new Error(sending.response?.detail ?? UNREACHABLE));
    sending.send(file);
  };
  return follow(() => new Promise(send), progress, `${file.name} is ready to search.`);
}
