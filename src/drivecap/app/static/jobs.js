// The server's jobs. They are its own, so they show again after a reload or a restart.
import { json, request } from "./api.js";
import { $, el, reporting, toast } from "./dom.js";
import { announceChange } from "./library.js";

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

function row({ name, notes = [] }, ...end) {
  const remarks = notes.map((note) => el("div", {}, el("small", {}, note)));
  return el("li", {}, el("b", {}, name), el("span", {}, el("output", { ariaLive: "off" }), ...remarks), ...end);
}

// What was left out of an upload stays until it has been read.
function tellEnd(job) {
  if (!job.notes.length) return toast("").finish(`${job.name} is ${job.message.toLowerCase()}.`);
  const node = row(job, el("button", { onclick: () => node.remove() }, "Dismiss"));
  node.querySelector("output").textContent = `${job.message}.`;
  $("jobs").append(node);
}

function draw(job) {
  if (rows.get(job.id)?.state !== job.state) {
    const act = (label, path, method) => el("button", { onclick: reporting(() => request(path, { method }).then(followJobs)) }, label);
    const end = job.state === "failed" ? [act("Retry", `jobs/${job.id}/retry`, "POST"), act("Dismiss", `jobs/${job.id}`, "DELETE")] : [el("progress")];
    const node = row(job, ...end);
    node.classList.toggle("error", job.state === "failed");
    rows.has(job.id) ? rows.get(job.id).node.replaceWith(node) : $("jobs").append(node);
    rows.set(job.id, { node, state: job.state, subject: job.subject });
  }
  const { node } = rows.get(job.id);
  node.querySelector("output").textContent = job.state === "failed" ? `Failed: ${job.message}` : `${job.message}…`;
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
  const finished = gone.filter((id) => rows.get(id).state !== "failed");
  for (const id of gone) rows.get(id).node.remove(), rows.delete(id);
  jobs.forEach(draw);
  // A server that has restarted since does not know how a job ended.
  const ends = Promise.all(finished.map((id) => json(`jobs/${id}`).catch(() => null)));
  if (gone.length || hasFailed) await reporting(announceChange)();
  noteBusy();
  // The Traffic tab shows new counts itself, and a toast would cover the picture.
  (await ends).filter((job) => job?.state === "done" && job.kind !== "camera").forEach(tellEnd);
}

export function follow(job) {
  draw(job);
  followJobs();
}

export const startJob = reporting(async (path, options = { method: "POST" }) => follow(await json(path, options)));

// Runs `send`, and follows the job that it resolves to. The page counts as busy meanwhile.
export async function whileSending(send) {
  sending += 1;
  noteBusy();
  try {
    follow(await send());
  } finally {
    sending -= 1;
    noteBusy();
  }
}

// A page cannot take up a half-sent upload again, so the browser asks before it leaves.
addEventListener("beforeunload", (event) => sending && event.preventDefault());
