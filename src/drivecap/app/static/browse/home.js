// The home page: what the library holds, and where to begin.
import { link } from "../address.js";
import { json } from "../api.js";
import { $, counted, el, lengthOfTime, sumOf } from "../dom.js";
import { isBusy } from "../jobs.js";
import { library } from "../library.js";
import { levelOf } from "../risk.js";
import { card } from "../search/card.js";
import { sameMoment, setMoments, show, showNotice, startOver, waitingCards } from "../search/results.js";
import { offerIndexing } from "../search/search.js";

const ON_A_SHELF = 10;
const SHELVES = [
  { sort: "risk", title: "Riskiest moments", none: "No event has been found." },
  { sort: "unusual", title: "Most unusual moments", none: "There is too little to compare." },
];

export function showEmptyLibrary() {
  if (isBusy) return showNotice("Your footage is being added", ["It shows here as soon as it can be searched."]);
  const words = ["Drop videos or folders of logs here. To leave large ones where they are, run ", el("code", {}, library.index_command), "."];
  showNotice("This library is empty", words, { label: "Add videos or files", run: () => $("videos").click() }, { label: "Add a folder", run: () => $("folder").click() });
}

// None found is not none, where they cannot be told.
function incidents(count) {
  const blind = library.blind_to_incidents;
  return [count.toLocaleString("en"), `${count === 1 ? "crash or near miss" : "crashes and near misses"} found${blind ? `; ${counted(blind, "source")} may hold more` : ""}`];
}

function totals() {
  const counts = library.event_counts;
  const tile = (figure, words, to) => link(() => to, { className: "total" }, el("b", {}, figure), ` ${words}`);
  const count = (number, noun, to) => tile(...counted(number, noun).split(/ (.*)/, 2), to);
  return el(
    "div",
    { id: "totals" },
    count(library.source_count, "source", { view: "library" }),
    tile(lengthOfTime(library.duration_s), "of footage and logs", { view: "library" }),
    count(sumOf(counts), "event", { view: "statistics" }),
    tile(...incidents(counts.incident ?? 0), { filters: { kinds: ["incident"] }, sort: "risk" }),
  );
}

// A near miss comes with its braking and its stop, which would fill the shelf.
function oneOfEachOccasion(moments) {
  const overlap = (one, other) => one.source_id === other.source_id && one.start_s <= other.time_s && other.time_s <= one.end_s;
  return moments.reduce((kept, moment) => (kept.some((other) => overlap(other, moment)) ? kept : [...kept, moment]), []);
}

export function showHome() {
  const signal = startOver();
  const ideas = el("div", { id: "suggestions" });
  const found = SHELVES.map(() => []);
  const shelves = SHELVES.map(({ sort, title, none }, place) => {
    const [cards, note] = [el("div", { className: "cards" }, ...waitingCards(5)), el("span", { className: "quiet" })];
    json("find", { body: { sort, k: 4 * ON_A_SHELF }, signal }).then(
      ({ moments: all, unjudged }) => {
        const moments = oneOfEachOccasion(all).slice(0, ON_A_SHELF);
        const unknown = sumOf(unjudged);
        const isCalm = sort === "risk" && moments.length && levelOf(moments[0].risk) === "routine";
        cards.replaceChildren(...moments.map((moment) => card(moment)));
        note.textContent = [!moments.length && none, isCalm && "None is harsh.", unknown && `${counted(unknown, "source")} could not be judged in full.`].filter(Boolean).join(" ");
        found[place] = moments;
        setMoments(found.flat().filter((moment, at, shown) => shown.findIndex((other) => sameMoment(other, moment)) === at));
      },
      (error) => cards.replaceChildren(el("p", { className: "error" }, error.message)),
    );
    const top = el("div", { className: "row" }, el("h2", {}, title), note, el("span", { className: "spacer" }), link(() => ({ sort }), {}, "See all"));
    return el("section", { id: `shelf-${sort}`, className: "shelf" }, top, cards);
  });
  show("", [totals(), ideas, ...shelves]);
  offerIndexing();
  setMoments([]);
  // The shelves show the cause of a failure.
  json("suggestions", { signal }).then(
    (texts) => ideas.append(...(texts.length ? [el("span", { className: "quiet" }, "Try")] : []), ...texts.map((text) => link(() => ({ text }), { className: "chip" }, text))),
    () => {},
  );
}
