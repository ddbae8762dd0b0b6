// Draws the page from its state, and turns what is done in the header into a new state.
import { fault, followAddress, go, leadTo, state } from "./address.js";
import { showEmptyLibrary, showHome } from "./browse/home.js";
import { showSources } from "./browse/sources.js";
import { showStatistics } from "./browse/statistics.js";
import { $, el, fillSelect, onSubmit, reporting } from "./dom.js";
import { followJobs } from "./jobs.js";
import { defaultEncoder, library, onContentsChange, refreshLibrary } from "./library.js";
import { showPlayer } from "./player/player.js";
import { showCollection } from "./search/collection.js";
import "./search/completion.js";
import { addImages, showExamples } from "./search/examples.js";
import { showFilters } from "./search/filters.js";
import "./search/map.js";
import { showConcepts } from "./search/marks.js";
import { hasFailed, showNotice, startOver } from "./search/results.js";
import { asksForSomething, showSearch } from "./search/search.js";
import { searchTyped } from "./search/words.js";
import { takeDrop, upload } from "./uploading.js";

const VIEWS = { library: showSources, statistics: showStatistics };
let drawn = null; // the state, less the player, that the page shows
let drawnText;
let isStale = false;

const dismissed = new Set();

function lossRow(notice) {
  const dismiss = () => (dismissed.add(notice), drawControls());
  return el("li", {}, el("span", {}, notice), el("button", { onclick: dismiss }, "Dismiss"));
}

function drawControls() {
  const saved = Object.entries(library.collections).map(([name, size]) => [name, `${name} (${size})`]);
  fillSelect($("collections"), [["", "Collections"], ...saved]);
  $("collections").value = state.collection in library.collections ? state.collection : "";
  $("collections").hidden = !saved.length;
  $("locate").hidden = $("locate-frame").hidden = !library.has_gallery;
  for (const view in VIEWS) $(`open-${view}`).ariaCurrent = state.view === view ? "page" : null;
  const names = [...new Set([...library.indexed_encoders, ...library.encoders])];
  const label = (name, place) => `Encoder ${name}${!place || library.indexed_encoders.includes(name) ? "" : " (not indexed)"}`;
  fillSelect($("encoder"), names.map((name, place) => [name, label(name, place)]));
  $("encoder").value = state.encoder ?? defaultEncoder();
  $("losses").replaceChildren(...library.notices.filter((notice) => !dismissed.has(notice)).map(lossRow));
  showFilters();
  showExamples();
  showConcepts();
}

function draw() {
  const { open, ...page } = state;
  const isNew = JSON.stringify([page, fault]) !== drawn;
  drawControls();
  showPlayer();
  // The list keeps its order while it is being stepped through in the player.
  if (!isNew && (open || !isStale)) return;
  // Words that have not been sent stay, until other words are searched for.
  if (drawnText !== state.text) $("query").value = (drawnText = state.text) ?? "";
  [drawn, isStale] = [JSON.stringify([page, fault]), isStale && Boolean(open)];
  const view = library.source_count ? state.view : undefined;
  for (const name of ["search", ...Object.keys(VIEWS)]) $(`${name}-page`).hidden = name !== (view ?? "search");
  $("filters").hidden = !library.source_count || view === "library" || Boolean(state.collection);
  startOver();
  if (fault) showNotice("This link cannot be read", [fault], { label: "Start over", run: () => go({}) });
  else if (!library.source_count) showEmptyLibrary();
  else if (view) VIEWS[view]();
  else if (state.collection) showCollection();
  else if (asksForSomething()) showSearch();
  else showHome();
}

async function start() {
  try {
    await refreshLibrary();
  } catch (error) {
    return showNotice("The library cannot be opened", [error.message], { label: "Try again", run: start });
  }
  onContentsChange((isShown) => {
    isStale ||= !isShown;
    draw();
  });
  // An empty library's page says whether something is on its way.
  addEventListener("busy", () => {
    if (library.source_count) return;
    isStale = true;
    draw();
  });
  followAddress(draw);
  followJobs();
}

function onFiles(button, input, handler) {
  button.onclick = () => (($("add").open = false), input.click());
  input.onchange = () => {
    reporting(handler)([...input.files]);
    input.value = "";
  };
}

onSubmit($("search"), () => {
  isStale = true;
  // After a failure the words are read anew, since an edit of their conditions may be the cause.
  searchTyped(hasFailed && state.text ? { query: null } : {});
});
onFiles($("pick-images"), $("images"), addImages);
onFiles($("pick-videos"), $("videos"), upload);
onFiles($("pick-folder"), $("folder"), upload);
$("encoder").onchange = () => searchTyped({ encoder: $("encoder").value !== defaultEncoder() && $("encoder").value });
$("collections").onchange = () => go({ collection: $("collections").value });
leadTo($("home"), () => ({}));
for (const view in VIEWS) leadTo($(`open-${view}`), () => ({ view }));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", reporting(async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  const pictures = await takeDrop(event.dataTransfer);
  if (pictures.length) await addImages(pictures);
}));
document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.menu")) if (!event.composedPath().includes(menu)) menu.open = false;
});
document.addEventListener("keydown", (event) => {
  if ($("player").open) return;
  const menu = event.key === "Escape" && document.querySelector("details.menu[open]");
  if (menu) {
    menu.open = false;
    menu.firstElementChild.focus();
  } else if (event.key === "/" && !event.target.matches("input")) $("query").select();
  else return;
  event.preventDefault();
});
start();
