// Runs the search that the state holds.
import { changeSearch, go, state } from "../address.js";
import { $, counted, el } from "../dom.js";
import { startJob } from "../jobs.js";
import { defaultEncoder, library } from "../library.js";
import { imagesOf } from "./examples.js";
import { offerExport } from "./exporting.js";
import { hasMarks, markButtons, marksOf } from "./marks.js";
import { showReading } from "./reading.js";
import { load, sameMoment, showMoments, showNotice, shownMoments } from "./results.js";
import { searchTyped } from "./words.js";

const [PAGE, MAP_PAGE, MOST_RESULTS] = [24, 200, 1000];
let last = {}; // the search whose moments are on the page

const indexWith = (encoder) => startJob(`encoders/${encodeURIComponent(encoder)}/index`);
const hasExamples = () => Boolean(state.images || state.concept || hasMarks());
export const asksForSomething = () => Boolean(state.text || state.query || state.filters || state.sort || state.encoder || hasExamples());

function requestBody() {
  const { text, query, filters, images, encoder, similar, sort } = state;
  return { ...(query ? { query } : { text }), filters, images: imagesOf(images), ...marksOf(state), encoder, similar, sort };
}

export function offerIndexing() {
  const encoder = state.encoder ?? defaultEncoder();
  const leftOut = library.left_out[encoder];
  if (leftOut) $("reading").append(el("button", { className: "chip", onclick: () => indexWith(encoder) }, `${counted(leftOut, "source")} not indexed with ${encoder}: index now`));
}

export async function showSearch() {
  const { encoder, similar, filters, sort } = state;
  const page = state.map ? MAP_PAGE : PAGE;
  const count = Math.min(state.count ?? page, MOST_RESULTS);
  if (encoder && !library.indexed_encoders.includes(encoder)) {
    const words = ["Its model is downloaded if need be, and then embeds all footage. That can take a while."];
    return showNotice(`Nothing is indexed with ${encoder} yet`, words, { label: `Index with ${encoder}`, run: () => indexWith(encoder) }, { label: "Keep the usual one", run: () => changeSearch({ encoder: null }) });
  }
  const key = JSON.stringify({ ...state, open: undefined, count: undefined });
  const earlier = key === last.key && count > last.count ? shownMoments() : [];
  const find = (more) => load("Searching… The first search loads the model.", "find", () => ({ ...requestBody(), k: count, ...more }), key === last.key);
  let found = await find();
  // The closest moments stand in when nothing fits.
  const isClosest = found?.moments.length === 0 && !similar;
  if (isClosest) found = await find({ similar: true, k: PAGE });
  if (!found) return;
  last = { key, count };
  if (!found.moments.length) {
    const words = [found.not_understood.length ? "Some of the words were not understood." : "No moment meets all of the conditions."];
    showNotice("Nothing fits", words, filters && { label: "Clear filters", run: () => changeSearch({ filters: null }) });
    return showReading(found);
  }
  const moments = [...earlier, ...found.moments.filter((moment) => !earlier.some((other) => sameMoment(moment, other)))];
  const isByLikeness = !found.total && hasExamples() && !isClosest;
  const isOfFootage = !found.query.find && !found.query.appearance && !hasExamples();
  // Every moment is more or less unusual, so those have no total.
  const isRanking = isByLikeness || (isOfFootage && sort === "unusual");
  const total = counted(found.total, isOfFootage ? "source" : "moment");
  const heading = isRanking ? `The most ${isByLikeness ? "alike" : "unusual"} moments` : found.total ? total : "Nothing fits";
  showMoments(heading, moments, { setsApart: !isByLikeness, extra: isOfFootage ? undefined : markButtons });
  [$("sort").hidden, $("sort").value] = [false, sort ?? ""];
  const hasSimilar = moments.some((moment) => moment.match === "similar");
  const addSimilar = { label: "Show similar moments", run: () => go({ ...state, similar: true }) };
  showReading(found, !isOfFootage && !similar && !hasSimilar && found.total < count && (state.text || state.query) && addSimilar);
  $("encoder").hidden = !(state.text || state.query || state.encoder || hasExamples());
  offerIndexing();
  // Filters and charts count events, and the heading moments.
  const isMerged = ({ events, match }) => match === "exact" && events.length > new Set(events.map(({ kind }) => kind)).size;
  if (!isOfFootage && moments.some(isMerged)) $("reading").append(el("p", { className: "quiet" }, "Events that lie close together share one moment."));
  if (!isRanking && found.total) offerExport(`Export all ${total}`, { search: { ...requestBody(), similar: false } });
  else if (!isClosest) offerExport(found.moments.length === 1 ? "Export the best one" : `Export the ${found.moments.length} best`, { search: { ...requestBody(), k: count } });
  $("more").hidden = found.moments.length < count || count === MOST_RESULTS || (!isRanking && !hasSimilar && !similar && found.total === count);
  $("more").onclick = () => go({ ...state, count: count + 2 * page }, { replace: true });
}

$("sort").onchange = () => searchTyped({ sort: $("sort").value });
