// What the car will do and why, at the time on show.
import { json } from "../api.js";
import { $, clock } from "../dom.js";

const STALE_S = 1;
let [source, askedFor, busy] = [null, null, false];

function show({ action = "", justification = "", note = "", overlay = null }, time) {
  $("plan-time").textContent = time === undefined ? "" : `at ${clock(time)}`;
  [$("action").textContent, $("justification").textContent, $("plan-note").textContent] = [action, justification, note];
  $("overlay").hidden = $("legend").hidden = !overlay;
  if (overlay) $("overlay").src = overlay;
}

// Called for every frame drawn. It asks again once the answer is stale, one request at a time.
export async function followPlan(current, time, playing) {
  $("plan").hidden = !current?.is_log;
  if (current !== source) {
    [source, askedFor] = [current, null];
    show({ note: "Working it out…" });
  }
  const isFresh = askedFor !== null && Math.abs(time - askedFor) < (playing ? STALE_S : 0.1);
  if (!$("plan").checkVisibility() || busy || isFresh) return;
  [busy, askedFor] = [true, time];
  const answer = await json(`sources/${current.id}/explanation?time_s=${time.toFixed(2)}`).catch((error) => ({ note: error.message }));
  if (current === source) show(answer, time);
  busy = false;
}
