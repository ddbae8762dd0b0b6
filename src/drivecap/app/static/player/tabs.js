// The tabs beside the picture.
import { $ } from "../dom.js";

const tabs = [...$("tabs").children];
let picked = null; // the user's choice, which holds from one result to the next

function show(name) {
  for (const tab of tabs) {
    const isShown = tab.value === name;
    Object.assign(tab, { ariaSelected: isShown, tabIndex: isShown ? 0 : -1 });
    $(`panel-${tab.value}`).hidden = !isShown;
  }
}

export const pickTab = (name) => show((picked = name));

export function offerTabs(source, hasEvent) {
  [$("tab-plan").hidden, $("tab-traffic").hidden] = [!source?.is_log, !source?.is_fixed_camera];
  show(picked && !$(`tab-${picked}`).hidden ? picked : source?.is_fixed_camera && !hasEvent ? "traffic" : "events");
}

for (const tab of tabs) tab.onclick = () => pickTab(tab.value);
$("tabs").onkeydown = (event) => {
  const offered = tabs.filter((tab) => !tab.hidden);
  const place = offered.indexOf(event.target);
  const wanted = { ArrowLeft: place - 1, ArrowRight: (place + 1) % offered.length, Home: 0, End: -1 }[event.key];
  if (wanted === undefined || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  pickTab(offered.at(wanted).value);
  offered.at(wanted).focus();
};
addEventListener("playerclose", () => ((picked = null), offerTabs(null)));
offerTabs(null);
