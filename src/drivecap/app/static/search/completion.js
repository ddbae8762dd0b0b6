// Completes the last words in the search box with the names that a search knows.
import { $, el } from "../dom.js";
import { library } from "../library.js";

const MOST = 8;
const LEAST_LETTERS = 2;
const [box, list] = [$("query"), $("completions")];
let [offers, active] = [[], -1];

const plain = (words) => words.toLowerCase().replaceAll("-", " ");

// A user's own name may hold numbers, commas or words of the language, so it is quoted.
const LEADS = { line: "the line", zone: "the zone", direction: "in the direction" };
const TYPED_LEAD = /\b(?:(?:in )?the direction|(?:the )?(?:line|zone)|the|going) "?$|"$/i;
const completed = (before, name, what) => (LEADS[what] ? `${before.replace(TYPED_LEAD, "")}${LEADS[what]} "${name.replaceAll('"', "'")}" ` : `${before}${name} `);

// Returns each name that the text's end begins, with the text that it makes. Longer ends come first.
function offersFor(text) {
  const found = new Map();
  for (const { index } of text.matchAll(/(?<=^|[\s,"])[^\s,"]/g)) {
    const end = plain(text.slice(index));
    for (const [name, what] of end.length < LEAST_LETTERS ? [] : Object.entries(library.completions ?? {})) {
      if (found.has(name) || !` ${plain(name)}`.includes(` ${end}`)) continue;
      found.set(name, plain(name) !== end.trimEnd() && { name, what, text: completed(text.slice(0, index), name, what) });
    }
  }
  return [...found.values()].filter(Boolean).slice(0, MOST);
}

function show(next, place = -1) {
  [offers, active] = [next, place];
  const option = (offer, number) => el(
    "li",
    // A click would come after the box has lost the focus, and the list with it.
    { id: `completion-${number}`, role: "option", ariaSelected: number === active, onmousedown: (event) => (event.preventDefault(), take(offer)) },
    offer.name,
    el("span", { className: "quiet" }, offer.what),
  );
  list.replaceChildren(...offers.map(option));
  list.hidden = !offers.length;
  box.ariaExpanded = !list.hidden;
  box.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
}

function take(offer) {
  box.value = offer.text;
  show([]);
}

box.addEventListener("input", () => show(box.selectionEnd === box.value.length ? offersFor(box.value) : []));
box.addEventListener("blur", () => show([]));
box.form.addEventListener("submit", () => show([]));
box.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (list.hidden || event.shiftKey || event.isComposing) return;
  // Stepping passes through the place where nothing is chosen.
  if (step) show(offers, ((active + step + offers.length + 2) % (offers.length + 1)) - 1);
  else if (event.key === "Tab" || (event.key === "Enter" && active >= 0)) take(offers[Math.max(0, active)]);
  else if (event.key === "Escape") show([]);
  else return;
  event.preventDefault();
});
