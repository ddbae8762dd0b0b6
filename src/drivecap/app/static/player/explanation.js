// What the car will do and why, at the time on show.
import { json } from "../api.js";
import { $, clock } from "../dom.js";

const STALE_S = 1;
let [source, askedFor, busy] = [null, null, false];
let rejected = ""; // the source's rejected events, none of which may be given as a reason

const rejectionsOf = (of) => of?.events.filter(({ verdict }) => verdict === "rejected").map(({ label_id }) => label_id).join() ?? "";

function show({ action = "", justification = "", note = "", overlay = null }, time) {
  $("plan-time").textContent = time === undefined ? "" : `at ${clock(time)}`;
  [$("action").textContent, $("justification").textContent, $("plan-note").textContent] = [action, justification, note];
  $("overlay").hidden = $("legend").hidden = !overlay;
  if (overlay) $("overlay").src = overlay;
}

// Called for every frame drawn. It asks again once the answer is stale, one request at a time.
export async function followPlan(current, time, playing) {
  $("plan").hidden = !current?.is_log;
  if (current !== source || rejectionsOf(current) !== rejected) {
    [source, askedFor, rejected] = [current, null, rejectionsOf(current)];
    show({ note: "Working it out…" });
  }
  const isFresh = askedFor !== null && Math.abs(time - askedFor) < (playing ? STALE_S : 0.1);
  if (!$("plan").checkVisibility() || busy || isFresh) return;
  [busy, askedFor] = [true, time];
  const answer = await json(`sources/${current.id}/explanation?time_s=${time.toFixed(2)}`).catch((error) => ({ note: error.message }));
  // An answer that was on its way while the source or its verdicts changed is outdated.
  if (askedFor !== null) show(answer, time);
  busy = false;
}
