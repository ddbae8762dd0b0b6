// The ego's speed, as a lane of the timeline.
import { $ } from "../dom.js";
import { hatched } from "./lanes.js";
import { loader } from "./parts.js";

const PER_MPS = { "km/h": 3.6, mph: 2.23694 };
// A long source's detail has wide bins, so exact speeds are fetched for the playhead's block and its neighbors.
const BLOCK_S = 300;
const load = loader();
let unit = localStorage.getItem("speed-unit") === "mph" ? "mph" : "km/h";
let near = {}; // the last exact speeds that arrived, with their source
let drawn = {};

const timeOf = ({ start_s, step_s }, bin) => start_s + bin * step_s;

function covers(profile, source, from, to) {
  const last = timeOf(profile, profile.high_mps.length);
  return profile.start_s <= from && Math.min(to, source.duration_s - 0.01) <= last;
}

// The finest profile that is at hand for a stretch.
function profileOf(source, from, to) {
  return near.source === source && covers(near.profile, source, from, to) ? near.profile : source.speed;
}

function fetchNear(source, time) {
  const start_s = Math.max(0, Math.floor(time / BLOCK_S) - 1) * BLOCK_S;
  const profile = load(`sources/${source.id}/speed?${new URLSearchParams({ start_s, end_s: start_s + 3 * BLOCK_S })}`);
  if (profile?.high_mps?.length) near = { source, profile };
}

// Runs of neighboring bins in and around the view, which are either all known or all unknown.
function runsOf(profile, view, duration) {
  const { low_mps, high_mps, step_s } = profile;
  const runs = [];
  for (const [bin, high] of high_mps.entries()) {
    const time = timeOf(profile, bin);
    if (time < view.from - step_s || time > view.to + step_s) continue;
    if (runs.at(-1)?.isKnown !== (high !== null)) runs.push({ isKnown: high !== null, start_s: time - step_s / 2, bins: [] });
    runs.at(-1).bins.push({ time, high, low: low_mps[bin] });
    runs.at(-1).end_s = bin === high_mps.length - 1 ? duration : time + step_s / 2;
  }
  return runs;
}

function draw(source, profile, view) {
  const { unknown_reason: reason } = profile ?? {};
  const runs = reason ? [{ start_s: 0, end_s: source.duration_s }] : profile ? runsOf(profile, view, source.duration_s) : [];
  const known = runs.filter(({ isKnown }) => isKnown);
  const highest = Math.max(1, ...(source?.speed.high_mps ?? [])) * PER_MPS[unit];
  const top = Math.ceil(highest / 10) * 10;
  const edge = ({ bins, start_s, end_s }, side) =>
    [{ ...bins[0], time: start_s }, ...bins, { ...bins.at(-1), time: end_s }].map((bin) => `${view.x(bin.time)} ${(1 - (bin[side] * PER_MPS[unit]) / top).toFixed(3)}`);
  $("speed-area").setAttribute("d", known.map((run) => `M${view.x(run.start_s)} 1L${edge(run, "high").join("L")}V1Z`).join(""));
  // A band from each bin's highest speed to its lowest, which is a line where they are the same.
  $("speed-curve").setAttribute("d", known.map((run) => `M${[...edge(run, "high"), ...edge(run, "low").reverse()].join("L")}Z`).join(""));
  $("top-speed").textContent = known.length ? `${top} ${unit}` : "";
  const words = reason ? `No speed, since ${reason}` : "Unknown";
  $("speed-gaps").replaceChildren(...hatched(runs.filter(({ isKnown }) => !isKnown), view, words));
}

// Called for every frame drawn.
export function followSpeed(source, view, time) {
  if (source && !source.speed.is_exact) fetchNear(source, time);
  const profile = source && profileOf(source, view.from, view.to);
  if (profile === drawn.profile && view === drawn.view) return;
  drawn = { profile, view };
  draw(source, profile, view);
}

export function speedAt(source, time) {
  const { start_s, step_s, is_exact, high_mps } = profileOf(source, time, time);
  if (!is_exact) return "…";
  const bin = Math.max(0, Math.min((time - start_s) / step_s, high_mps.length - 1));
  const nearest = high_mps[Math.round(bin)] ?? null;
  if (nearest === null) return "unknown";
  const [before, after] = [high_mps[Math.floor(bin)] ?? nearest, high_mps[Math.ceil(bin)] ?? nearest];
  return `${Math.round((before + (bin % 1) * (after - before)) * PER_MPS[unit])} ${unit}`;
}

$("speed").onclick = () => {
  [unit, drawn] = [unit === "mph" ? "km/h" : "mph", {}];
  localStorage.setItem("speed-unit", unit);
};
