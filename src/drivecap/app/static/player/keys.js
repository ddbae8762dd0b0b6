// Tells commands from typing, and one press from two.
import { $ } from "../dom.js";
import { pickTab } from "./tabs.js";
import { isDrafting } from "../traffic/zones.js";

// Holding any other key does its work once.
const REPEATING = ["arrowleft", "arrowright", ",", ".", "j", "k", "n", "p", "+", "-"];
const dialog = $("player");
let sinceTab = null; // what has been typed since Tab moved the focus, or null after any other key or a click

export function startQuestion() {
  pickTab("ask");
  $("question").focus();
}

// A draft that takes no name has its box hidden, and letters then do nothing.
function startName() {
  pickTab("traffic");
  $("zone-name").focus();
}

// Whoever sees a box that waits for words means to type in it, wherever the focus is. Letters are then never commands.
const wayToBox = () => (!$("panel-ask").hidden ? startQuestion : isDrafting() ? startName : null);

// `commandFor` returns a key's function, if it has one.
export function onKey(commandFor) {
  document.addEventListener("keydown", (event) => {
    const [key, { target }] = [event.key.toLowerCase(), event];
    sinceTab = key === "tab" ? "" : sinceTab !== null && key.length === 1 ? sinceTab + key : key === "shift" ? sinceTab : null;
    // A menu keeps its arrows and Space. It gets letters only from someone who has tabbed to it to spell a choice.
    const isForMenu = target.matches("select") && (key === " " || key.length > 1 || /^\S/.test(sinceTab ?? ""));
    const isForButton = key === " " && target.matches("button, summary, input[type=checkbox]");
    if (!dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "enter" && event.repeat) event.preventDefault();
    if (isForMenu || isForButton || target.matches("textarea, input:not([type=range], [type=checkbox])")) return;
    if (/^\S$/.test(key) && wayToBox()) return wayToBox()();
    const command = commandFor(key);
    if (!command) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.includes(key)) command();
  });
}

dialog.addEventListener("pointerdown", () => (sinceTab = null));
dialog.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || !event.detail) return;
  // A button that was clicked would keep the focus, and Space would press it again.
  if (button.closest("#ask, #tab-ask")) startQuestion();
  else (button.closest(".chat") ?? $("play")).focus({ preventScroll: true });
  // A double click would make a change twice, or land on the button that has taken the first one's place.
  if (event.detail > 1 && button.matches("form button, #events button, #chosen button")) event.preventDefault(), event.stopPropagation();
}, true);
