// Uploads, and the server's jobs. Those are its own, so they show again after a reload or a restart.
import { json, request, UNREACHABLE } from "./api.js";
import { $, el, reporting, toast } from "./dom.js";
import { announceChange, library } from "./library.js";

const POLL_MS = 700;
const rows = new Map(); // by job id
let [timer, sending] = [0, 0];
export let isBusy = false; // whether an upload or a job is under way

// The states of the unfinished jobs on one source.
export const jobStates = (sourceId) => [...rows.values()].filter(({ subject }) => subject === sourceId).map(({ state }) => state);

function noteBusy() {
  dispatchEvent(new Event("jobs"));
  const wasBusy = isBusy;
  isBusy = sending > 0 || [...rows.values()].some(({ state }) => state !== "failed");
  if (isBusy !== wasBusy) dispatchEvent(new Event("busy"));
}

function draw(job) {
  if (rows.get(job.id)?.state !== job.state) {
    const act = (label, path, method) => el("button", { onclick: reporting(() => request(path, { method }).then(followJobs)) }, label);
    const end = job.state === "failed" ? [act("Retry", `jobs/${job.id}/retry`, "POST"), act("Dismiss", `jobs/${job.id}`, "DELETE")] : [el("progress")];
    const node = el("li", { className: job.state === "failed" ? "error" : "" }, el("b", {}, job.name), el("span"), ...end);
    rows.has(job.id) ? rows.get(job.id).node.replaceWith(node) : $("jobs").append(node);
    rows.set(job.id, { node, state: job.state, name: job.name, subject: job.subject });
  }
  const { node } = rows.get(job.id);
  node.querySelector("span").textContent = job.state === "failed" ? `Failed: ${job.message}` : `${job.message}…`;
  if (job.share === null) node.querySelector("progress")?.removeAttribute("value");
  else node.querySelector("progress").value = job.share;
}

export async function followJobs() {
  const asked = [...rows.keys()];
  const jobs = await json("jobs").catch(() => null);
  clearTimeout(timer);
  // A server that does not answer may be restarting.
  if (!jobs || jobs.some((job) => job.state !== "failed")) timer = setTimeout(followJobs, POLL_MS);
  if (!jobs) return;
  const gone = asked.filter((id) => rows.has(id) && !jobs.some((job) => job.id === id));
  const hasFailed = jobs.some((job) => job.state === "failed" && rows.get(job.id)?.state !== "failed");
  const finished = gone.map((id) => rows.get(id)).filter(({ state }) => state !== "failed");
  for (const id of gone) rows.get(id).node.remove(), rows.delete(id);
  jobs.forEach(draw);
  if (gone.length || hasFailed) await reporting(announceChange)();
  noteBusy();
  for (const { name } of finished) toast("").finish(`${name} is ready to search.`);
}

function follow(job) {
  draw(job);
  followJobs();
}

export const startJob = reporting(async (path, options = { method: "POST" }) => follow(await json(path, options)));

export async function upload(file) {
  const progress = toast(`Uploading ${file.name}`);
  const send = (resolve, reject) => {
    if (file.size > library.max_upload_mb * 2 ** 20) {
      throw new Error(`${file.name} is over ${library.max_upload_mb} MB; add it with ${library.index_command}.`);
    }
    // fetch cannot report an upload's progress.
    const call = new XMLHttpRequest();
    call.open("POST", `api/uploads?name=${encodeURIComponent(file.name)}`);
    call.responseType = "json";
    call.upload.onprogress = (event) => progress.update(`Uploading ${file.name}`, event.loaded / event.total);
    call.onerror = () => reject(new Error(UNREACHABLE));
    call.onload = () => (call.status < 300 ? resolve(call.response) : reject(new Error(call.response?.detail ?? UNREACHABLE)));
    call.send(file);
  };
  sending += 1;
  noteBusy();
  try {
    follow(await new Promise(send));
    progress.finish(`${file.name} has arrived.`);
  } catch (error) {
    progress.finish(error.message, true);
  }
  sending -= 1;
  noteBusy();
}

// A page cannot take up a half-sent file again, so the browser asks before it leaves.
addEventListener("beforeunload", (event) => sending && event.preventDefault());
