// The card of the chosen event, which stays in view beside every tab.
import { $, clock, el, spoken } from "../dom.js";
import { verdictControls } from "./events.js";
import { riskBadge } from "./risk.js";

const MEASURES = {
  min_ttc_s: "s to collision",
  pet_s: "s between the two",
  headway_s: "s of headway",
  gap_m: "m gap",
  peak_deceleration_mps2: "m/s² peak deceleration",
};

function measuresOf(event) {
  const known = Object.entries(MEASURES).filter(([name]) => event[name] !== null);
  const words = known.map(([name, unit]) => `${event[name].toFixed(1)} ${unit}`).join(" · ");
  return words && event.evidence === "video" ? `Estimated: ${words}` : words;
}

// `caption` is the moment's, which may tell more than the event's own sentence. Either may be missing.
export function showChosen(event, caption) {
  $("caption").textContent = caption || (event?.sentence ?? "");
  Object.assign($("chosen"), { hidden: !$("caption").textContent, className: event?.verdict ?? "" });
  $("measures").textContent = $("measures").title = event ? measuresOf(event) : "";
  const parts = event ? [el("b", {}, spoken(event.kind)), el("time", {}, clock(event.time_s)), riskBadge(event), el("span", { className: "spacer" }), ...verdictControls(event)] : [];
  $("chosen-event").replaceChildren(...parts.filter(Boolean));
}
