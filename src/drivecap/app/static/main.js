// The search page.
import { json, request } from "./api.js";
import { $, counted, el, fillSelect, onSubmit, reporting, shrunk, toast } from "./dom.js";
import { chosenFilters, onFilterChange, setFilters } from "./filters.js";
import { indexWith, library, onLibraryChange, refreshLibrary, upload } from "./library.js";
import { openPlayer } from "./player.js";
import { showMoments, showNotice, showReading, showWaiting } from "./results.js";

const PAGE = 24;
const MOST_RESULTS = 1000;
const MOST_IMAGES = 8;
const IDEAS = {
  cut_in: "a truck cuts in from the left",
  lane_change: "lane change to the right",
  hard_braking: "hard braking",
  pedestrian_crossing: "a pedestrian crosses the road",
};
let [images, like, count] = [[], null, PAGE];
let shown = null; // the search or collection on the page, as the export takes it
let more = null;
let running = new AbortController();

async function load(heading, path, body) {
  running.abort();
  running = new AbortController();
  const slow = setTimeout(() => showWaiting(heading), 150);
  try {
    return await json(path, { body, signal: running.signal });
  } catch (error) {
    if (error.name !== "AbortError") showNotice("That did not work", [error.message], { label: "Try again", run: start });
    return null;
  } finally {
    clearTimeout(slow);
  }
}

async function search(wanted = PAGE, similar = false) {
  count = Math.min(wanted, MOST_RESULTS);
  const [text, filters, encoder] = [$("query").value.trim(), chosenFilters(), $("encoder").value];
  const filtered = Object.keys(filters).length > 0;
  const browsing = !(text || images.length || like || filtered);
  $("collections").value = "";
  showExamples();
  showSuggestions(browsing && library.sources.length);
  if (!library.sources.length) {
    const words = ["Upload a video, or add logs and videos with ", el("code", {}, "drivecap index PATH"), "."];
    return showNotice("This library is empty", words, { label: "Upload a video", run: () => $("videos").click() });
  }
  const isDefault = encoder === (library.indexed_encoders[0] ?? library.encoders[0]);
  if (!isDefault && !library.indexed_encoders.includes(encoder)) {
    const words = ["Its model is downloaded if need be, and then embeds all footage. That can take a while."];
    const run = () => (showWaiting(`Indexing with ${encoder}…`), indexWith(encoder).then(() => search()));
    return showNotice(`Nothing is indexed with ${encoder} yet`, words, { label: `Index with ${encoder}`, run });
  }
  const body = { text, filters, images: images.map((url) => url.split(",")[1]), like: like?.span, similar };
  if (!isDefault) body.encoder = encoder;
  const found = await load("Searching… The first search loads the model.", "find", { ...body, k: count });
  if (!found) return;
  const { moments, total } = found;
  const addSimilar = { label: "Show similar moments", run: () => search(count, true) };
  if (!moments.length) {
    const clear = filtered && { label: "Clear filters", run: () => $("filters").reset() };
    showNotice("Nothing matches", ["Try other words, or fewer filters."], clear || (!similar && addSimilar));
    return showReading(found);
  }
  const hasSimilar = moments.some((moment) => moment.match === "similar");
  shown = { search: hasSimilar ? { ...body, k: count } : body };
  more = () => search(count + 2 * PAGE, similar);
  const heading = browsing
    ? `${counted(library.sources.length, "source")} in this library`
    : (total || !hasSimilar ? counted(total, "moment") : counted(moments.length, "similar moment")) + (text && ` for “${text}”`);
  showMoments(heading, moments, (place) => openPlayer(moments, place, moreLike));
  if (text || filtered) showReading(found, !similar && !hasSimilar && total < count && addSimilar);
  if (library.left_out[encoder]) {
    const label = `${counted(library.left_out[encoder], "source")} not indexed with ${encoder}: index now`;
    $("suggestions").append(el("button", { className: "chip", onclick: () => indexWith(encoder).then(() => search()) }, label));
  }
  $("more").hidden = moments.length < count || count === MOST_RESULTS;
}

// Text and filters live in the address, so that Back and bookmarks work.
function searchAnew() {
  const address = `#${encodeURIComponent(JSON.stringify({ text: $("query").value, filters: chosenFilters() }))}`;
  if (address !== location.hash) history.pushState(null, "", address);
  return search();
}

async function start() {
  let saved = {};
  try {
    saved = JSON.parse(decodeURIComponent(location.hash.slice(1))) ?? {};
  } catch {}
  try {
    await refreshLibrary();
  } catch (error) {
    return showNotice("The library cannot be opened", [error.message], { label: "Try again", run: start });
  }
  $("query").value = saved.text ?? "";
  setFilters(saved.filters ?? {});
  await search();
}

function moreLike(name, span) {
  [like, images, $("query").value] = [{ name, span }, [], ""];
  searchAnew();
}

async function showCollection(name) {
  if (!name) return search();
  showSuggestions(false);
  const moments = await load("Opening…", `saved?collection=${encodeURIComponent(name)}`);
  if (!moments) return;
  shown = { collection: name };
  const drop = reporting(async (moment) => {
    await request(`saved/${moment.saved_id}`, { method: "DELETE" });
    await refreshLibrary();
    await showCollection($("collections").value);
  });
  showMoments(`${name}: ${counted(moments.length, "moment")}`, moments, (place) => openPlayer(moments, place, moreLike), drop);
}

function showExamples() {
  const chip = (label, remove, ...content) =>
    el("button", { type: "button", className: "chip", title: label, onclick: () => (remove(), search()) }, ...content, "✕");
  $("examples").replaceChildren(
    ...images.map((src, place) => chip("Remove this image", () => images.splice(place, 1), el("img", { src, alt: "Image" }))),
    ...(like ? [chip("Remove", () => (like = null), el("span", {}, `Like ${like.name}`))] : []),
  );
}

function showSuggestions(wanted) {
  const ideas = Object.entries(IDEAS).filter(([kind]) => library.event_counts[kind]).map(([, text]) => text);
  if (library.indexed_encoders.length) ideas.push("a red bus", "driving at night");
  const chip = (text) => el("button", { className: "chip", onclick: () => (($("query").value = text), searchAnew()) }, text);
  $("suggestions").replaceChildren(...(wanted ? ideas.map(chip) : []));
}

async function addImages(files) {
  if (images.length + files.length > MOST_IMAGES) throw new Error(`A search takes ${MOST_IMAGES} images at most.`);
  for (const file of files) images.push(await shrunk(file, 640));
  await search();
}

async function addVideos(files) {
  for (const file of files) await upload(file);
  if (!$("collections").value) await search(count);
}

async function download(format) {
  const progress = toast("Preparing the export…");
  try {
    const response = await request("export", { body: { format, ...shown } });
    const name = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
    const link = el("a", { href: URL.createObjectURL(await response.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
    progress.finish(`Exported ${name}.`);
  } catch (error) {
    progress.finish(error.message, true);
  }
}

function onFiles(button, input, handler) {
  button.onclick = () => input.click();
  input.onchange = () => {
    reporting(handler)([...input.files]);
    input.value = "";
  };
}

onLibraryChange(() => {
  const saved = Object.entries(library.collections).map(([name, size]) => [name, `${name} (${size})`]);
  fillSelect($("collections"), [["", "Collections"], ...saved]);
  $("collections").disabled = !saved.length;
  $("locate").hidden = $("locate-frame").hidden = !library.has_gallery;
  const names = [...new Set([...library.indexed_encoders, ...library.encoders])];
  const label = (name, place) => (!place || library.indexed_encoders.includes(name) ? name : `${name} (not indexed)`);
  fillSelect($("encoder"), names.map((name, place) => [name, label(name, place)]));
});
onSubmit($("search"), searchAnew);
onFilterChange(searchAnew);
onFiles($("pick-images"), $("images"), addImages);
onFiles($("pick-videos"), $("videos"), addVideos);
$("encoder").onchange = () => search();
$("collections").onchange = () => showCollection($("collections").value);
$("more").onclick = () => more();
$("export").onchange = () => {
  download($("export").value);
  $("export").value = "";
};
addEventListener("popstate", () => {
  [images, like] = [[], null];
  $("player").close();
  start();
});
start();
