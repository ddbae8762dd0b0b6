// Draws the page from its state, and turns what is done in the header into a new state.
import { fault, followAddress, go, state } from "./address.js";
import { showCollection } from "./search/collection.js";
import { $, el, fillSelect, onSubmit, reporting } from "./dom.js";
import { addImages, showExamples } from "./search/examples.js";
import { showFilters } from "./search/filters.js";
import { followJobs, upload } from "./jobs.js";
import { defaultEncoder, library, onContentsChange, refreshLibrary } from "./library.js";
import { showConcepts } from "./search/marks.js";
import { showPlayer } from "./player/player.js";
import { hasFailed, showNotice } from "./search/results.js";
import { showSearch } from "./search/search.js";
import { showSources } from "./browse/sources.js";
import { searchTyped } from "./search/words.js";

let drawn = null; // the state, less the player, that the page shows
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
  $("collections").disabled = !saved.length;
  $("locate").hidden = $("locate-frame").hidden = !library.has_gallery;
  const names = [...new Set([...library.indexed_encoders, ...library.encoders])];
  const label = (name, place) => (!place || library.indexed_encoders.includes(name) ? name : `${name} (not indexed)`);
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
  // Words that were typed while the page loaded stay.
  if (isNew && (drawn !== null || state.text)) $("query").value = state.text ?? "";
  [drawn, isStale] = [JSON.stringify([page, fault]), false];
  $("sources-page").hidden = state.view !== "library";
  $("search-page").hidden = state.view === "library";
  $("filters").hidden = $("encoder-label").hidden = Boolean(state.collection);
  if (fault) showNotice("This link cannot be read", [fault], { label: "Start over", run: () => go({}) });
  else if (state.view === "library") showSources();
  else if (state.collection) showCollection();
  else showSearch();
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
  button.onclick = () => input.click();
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
onFiles($("pick-videos"), $("videos"), (files) => files.forEach(upload));
$("encoder").onchange = () => searchTyped({ encoder: $("encoder").value !== defaultEncoder() && $("encoder").value });
$("collections").onchange = () => go({ collection: $("collections").value });
$("open-sources").onclick = () => go({ view: "library" });
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  const { images = [], videos = [] } = Object.groupBy(event.dataTransfer.files, (file) => (file.type.startsWith("image/") ? "images" : "videos"));
  if (images.length || videos.length) event.preventDefault();
  if (images.length) reporting(addImages)(images);
  videos.forEach(upload);
});
document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.menu")) if (!event.composedPath().includes(menu)) menu.open = false;
});
document.addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && !$("player").open && document.querySelector("details.menu[open]");
  if (!menu) return;
  event.preventDefault();
  menu.open = false;
  menu.firstElementChild.focus();
});
start();
