// Sends chosen or dropped files and folders to the server, as one upload.
import { json, UNREACHABLE } from "./api.js";
import { reporting, toast } from "./dom.js";
import { whileSending } from "./jobs.js";

// A log can have thousands of small files. Browsers allow six connections, and the page needs some.
const LANES = 3;
const unfinished = new Set(); // the ids of this page's uploads

const cancel = (id) => fetch(`api/uploads/${id}`, { method: "DELETE", keepalive: true }).catch(() => {});

// fetch cannot report an upload's progress.
function sendFile(id, { name, file }, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    const fail = (message) => reject(new Error(message));
    call.open("POST", `api/uploads?${new URLSearchParams({ upload: id, name })}`);
    call.responseType = "json";
    call.upload.onprogress = (event) => onProgress(event.loaded);
    // A file that was changed or deleted since it was chosen fails as a lost connection does.
    call.onerror = () => file.slice(0, 1).arrayBuffer().then(() => fail(UNREACHABLE), () => fail(`${name} cannot be read, so nothing was added.`));
    call.onabort = () => reject(signal.reason);
    call.onload = () => (call.status < 300 ? resolve(call.response) : fail(call.response?.detail ?? `The server failed (${call.status}); its terminal says why.`));
    const abort = () => call.abort();
    signal.addEventListener("abort", abort);
    call.onloadend = () => signal.removeEventListener("abort", abort);
    call.send(file);
  });
}

// Resolves to the job, which the server gives to the file that arrives last.
async function sendAll(entries, onShare) {
  const size = entries.reduce((sum, { file }) => sum + file.size, 0);
  const { id } = await json("uploads/begin", { body: { files: entries.map(({ name }) => name), size } });
  const [unsent, stopping] = [entries.values(), new AbortController()];
  let [sent, job] = [0, null];
  const lane = async () => {
    for (const entry of unsent) {
      stopping.signal.throwIfAborted();
      let counted = 0;
      const count = (bytes) => {
        [sent, counted] = [sent + bytes - counted, bytes];
        onShare(size ? sent / size : 1);
      };
      const answer = await sendFile(id, entry, count, stopping.signal);
      job ??= answer;
      count(entry.file.size);
    }
  };
  unfinished.add(id);
  try {
    await Promise.all(Array.from({ length: LANES }, lane));
    return job;
  } catch (error) {
    stopping.abort();
    await cancel(id);
    throw error;
  } finally {
    unfinished.delete(id);
  }
}

async function send(entries) {
  const [first, ...others] = new Set(entries.map(({ name }) => name.split("/")[0]));
  const title = others.length ? `${first} with ${others.length.toLocaleString("en")} more` : first;
  const progress = toast(`Uploading ${title}`);
  const show = (share) => (share < 1 ? progress.update(`Uploading ${title}`, share) : progress.update(`Checking ${title}`));
  try {
    await whileSending(() => sendAll(entries, show));
    progress.finish(`${title} has arrived.`);
  } catch (error) {
    progress.finish(error.message, true);
  }
}

export async function upload(files) {
  if (files.length) await send(files.map((file) => ({ name: file.webkitRelativePath || file.name, file })));
}

async function filesAt(entry) {
  const name = entry.fullPath.slice(1);
  const ask = (method) => new Promise((resolve, reject) => method(resolve, () => reject(new Error(`${name} cannot be read, so nothing was added.`))));
  if (entry.isFile) return [{ name, file: await ask(entry.file.bind(entry)) }];
  const [reader, children] = [entry.createReader(), []];
  // A folder is listed a hundred entries at a time.
  for (let some; (some = await ask(reader.readEntries.bind(reader))).length; ) children.push(...some);
  return (await Promise.all(children.map(filesAt))).flat();
}

// Uploads what was dropped. Nothing but loose pictures is not uploaded, but returned.
export async function takeDrop(dataTransfer) {
  // The items can be read only during the event.
  const items = [...dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  if (items.every(({ entry, file }) => !entry?.isDirectory && file.type.startsWith("image/"))) return items.map(({ file }) => file);
  await reporting(async () => {
    const entries = (await Promise.all(items.map(({ entry, file }) => (entry?.isDirectory ? filesAt(entry) : { name: file.name, file })))).flat();
    if (!entries.length) throw new Error(`${items[0].entry.name} is empty.`);
    await send(entries);
  })();
  return [];
}

addEventListener("pagehide", () => unfinished.forEach(cancel));
