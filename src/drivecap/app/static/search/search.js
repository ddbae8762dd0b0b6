// Runs the search that the state holds.
import { changeSearch, go, state } from "../address.js";
import { $, counted, el } from "../dom.js";
import { imagesOf } from "./examples.js";
import { offerExport } from "./exporting.js";
import { isBusy, startJob } from "../jobs.js";
import { defaultEncoder, library } from "../library.js";
import { hasMarks, markButtons, marksOf } from "./marks.js";
import { showReading } from "./reading.js";
import { load, sameMoment, showMoments, showNotice, shownMoments } from "./results.js";

const PAGE = 24;
const MOST_RESULTS = 1000;
const IDEAS = {
  cut_in: "cut-ins closer than 20 m",
  lane_change: "lane changes with no vehicle ahead",
  hard_braking: "hard braking",
  pedestrian_crossing: "a pedestrian crosses from the left",
};
let last = {}; // the search whose moments are on the page

const indexWith = (encoder) => startJob(`encoders/${encodeURIComponent(encoder)}/index`);
const chip = (label, onclick) => el("button", { className: "chip", onclick }, label);

function requestBody() {
  const { text, query, filters, images, encoder, similar } = state;
  return { ...(query ? { query } : { text }), filters, images: imagesOf(images), ...marksOf(state), encoder, similar };
}

function showSuggestions(isBrowsing) {
  const ideas = Object.entries(IDEAS).filter(([kind]) => library.event_counts[kind]).map(([, text]) => text);
  if (library.indexed_encoders.length) ideas.push("a red bus", "driving at night");
  const encoder = state.encoder ?? defaultEncoder();
  const leftOut = library.left_out[encoder];
  $("suggestions").replaceChildren(
    ...(isBrowsing ? ideas.map((text) => chip(text, () => changeSearch({ text }))) : []),
    ...(leftOut ? [chip(`${counted(leftOut, "source")} not indexed with ${encoder}: index now`, () => indexWith(encoder))] : []),
  );
}

export async function showSearch() {
  const { encoder, similar, filters, text } = state;
  const count = Math.min(state.count ?? PAGE, MOST_RESULTS);
  if (!library.source_count) {
    if (isBusy) return showNotice("Your video is being added", ["It shows here as soon as it can be searched."]);
    const words = ["Drop a video here, or add logs and videos with ", el("code", {}, library.index_command), "."];
    return showNotice("This library is empty", words, { label: "Upload a video", run: () => $("videos").click() });
  }
  if (encoder && !library.indexed_encoders.includes(encoder)) {
    const words = ["Its model is downloaded if need be, and then embeds all footage. That can take a while."];
    return showNotice(`Nothing is indexed with ${encoder} yet`, words, { label: `Index with ${encoder}`, run: () => indexWith(encoder) });
  }
  const key = JSON.stringify({ ...state, open: undefined, count: undefined });
  const earlier = key === last.key && count > last.count ? shownMoments() : [];
  const find = (more) => load("Searching… The first search loads the model.", "find", () => ({ ...requestBody(), k: count, ...more }), key === last.key);
  let found = await find();
  // The closest moments stand in when nothing fits.
  const isClosest = found?.moments.length === 0 && !similar;
  if (isClosest) found = await find({ similar: true });
  if (!found) return;
  last = { key, count };
  const hasExamples = Boolean(state.images || state.concept || hasMarks());
  const isBrowsing = !(text || state.query || hasExamples || filters);
  const addSimilar = { label: "Show near misses", run: () => go({ ...state, similar: true }) };
  if (!found.moments.length) {
    const words = [found.not_understood.length ? "Some of the words were not understood." : "No moment meets all of the conditions."];
    showNotice("Nothing fits", words, filters && { label: "Clear filters", run: () => changeSearch({ filters: null }) });
    return showReading(found);
  }
  const moments = [...earlier, ...found.moments.filter((moment) => !earlier.some((other) => sameMoment(moment, other)))];
  const isByLikeness = !found.total && hasExamples && !isClosest;
  const heading = isBrowsing
    ? `${counted(found.total, "source")} in this library`
    : isByLikeness ? "The most alike moments" : found.total ? counted(found.total, "moment") : "Nothing fits";
  showMoments(heading, moments, { setsApart: !isByLikeness, extra: isBrowsing ? undefined : markButtons });
  showSuggestions(isBrowsing);
  const hasSimilar = moments.some((moment) => moment.match === "similar");
  if (!isBrowsing) showReading(found, !similar && !hasSimilar && found.total < count && addSimilar);
  // The filter counts events, and the heading moments.
  const isMerged = ({ events, match }) => match === "exact" && events.filter(({ kind }) => filters?.kinds?.includes(kind)).length > 1;
  if (moments.some(isMerged)) $("reading").append(el("p", { className: "quiet" }, "Events that lie close together share one moment."));
  if (found.total) offerExport(`Export all ${counted(found.total, "moment")}`, { search: { ...requestBody(), similar: false } });
  else if (!isClosest) offerExport(found.moments.length === 1 ? "Export the best one" : `Export the ${found.moments.length} best`, { search: { ...requestBody(), k: count } });
  $("more").hidden = found.moments.length < count || count === MOST_RESULTS || (!hasSimilar && !similar && found.total === count);
  $("more").onclick = () => go({ ...state, count: count + 2 * PAGE }, { replace: true });
}
