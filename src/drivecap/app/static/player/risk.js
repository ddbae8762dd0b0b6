// Events' risk: as a badge, and as a lane of the timeline.
import { $, el } from "../dom.js";
import { levelOf } from "../risk.js";
import { hatched } from "./lanes.js";

// An event of no length still has a risk for this long on either side.
const REACH_S = 0.2;
let [rated, unknown] = [[], []];

export const riskBadge = ({ risk }) => risk !== null && el("span", { className: `risk ${levelOf(risk)}`, title: "Risk, from 0 to 1" }, risk.toFixed(2));

// Where incidents cannot be told, a low risk would be no sign of safety.
function unknownIn({ duration_s, unknown_kinds, unknown_stretches }) {
  if (unknown_kinds.includes("incident")) return [{ start_s: 0, end_s: duration_s }];
  return unknown_stretches.filter(({ kinds }) => kinds.includes("incident"));
}

export function drawRisk(source, view) {
  rated = source?.events.filter((event) => event.risk !== null && event.verdict !== "rejected" && view.shows(event)) ?? [];
  unknown = source ? unknownIn(source) : [];
  const bars = Object.groupBy(rated, ({ risk }) => levelOf(risk));
  const bar = ({ start_s, end_s, risk }) => `M${view.x(start_s)} 1V${1 - risk}H${view.x(end_s)}V1`;
  for (const path of $("risk-plot").children) path.setAttribute("d", bars[path.classList[0]]?.map(bar).join("") ?? "");
  $("risk-gaps").replaceChildren(...hatched(unknown, view, "Incidents are unknown"));
}

export function riskAt(time) {
  const holds = ({ start_s, end_s }) => start_s - REACH_S <= time && time <= end_s + REACH_S;
  const risks = rated.filter(holds).map(({ risk }) => risk);
  const isUnknown = unknown.some(holds);
  if (!risks.length) return isUnknown ? "unknown" : "no event";
  return `${isUnknown ? "≥ " : ""}${Math.max(...risks).toFixed(2)}`;
}
