// The page that places a picture on aerial tiles.
import { json } from "./api.js";
import { $, el, shrunk } from "./dom.js";

const POLL_MS = 700;

function answers(className, title, rows, open) {
  const line = (tag, ...cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, cell)));
  const body = rows.map(({ question, ground, aerial }) => line("td", question, ground, aerial));
  const table = el("table", {}, line("th", "", "From the street", "From above"), ...body);
  return rows.length > 0 && el("details", { className, open }, el("summary", {}, `${rows.length} ${title}`), table);
}

function card({ aerial, score, latitude, longitude, agree, differ }, place, src) {
  const where = latitude === null ? "No coordinates" : `${latitude.toFixed(6)}, ${longitude.toFixed(6)}`;
  const words = el(
    "div",
    {},
    el("h2", { title: aerial }, `${place + 1}. ${aerial.split(/[\\/]/).pop()}`),
    el("p", { className: "quiet" }, `${where} · score ${score.toFixed(3)}`),
    answers("agree", "of the answers agree", agree, false),
    answers("differ", "of the answers differ", differ, place < 3),
  );
  return el("li", { className: "panel" }, el("img", { src, alt: "Aerial tile" }), words);
}

function say(message, failed = false) {
  Object.assign($("state"), { textContent: message, className: failed ? "error" : "", hidden: !message });
  $("found").hidden = Boolean(message);
}

async function showProgress() {
  const { message, share } = await json("locate/progress").catch(() => ({}));
  if (message && $("pick").disabled) $("state").replaceChildren(`${message}…`, el("progress", share === null ? {} : { value: share }));
}

async function locate(makeBody) {
  say("Describing the picture and its candidates… New tiles take a few seconds each.");
  $("pick").disabled = true;
  const polling = setInterval(showProgress, POLL_MS);
  try {
    const { location, picture, tiles } = await json("locate", { body: await makeBody() });
    const how = location.reranked ? "Ranked by the pictures and their descriptions." : "Ranked by the pictures alone.";
    $("ground").replaceChildren(
      el("h2", {}, "Your picture"),
      el("img", { src: picture, alt: "The picture to locate" }),
      el("p", {}, location.description || "The models are sure of nothing in it."),
      el("p", { className: "quiet" }, `${how} Only answers on which two models agree are shown, and they can still be wrong.`),
    );
    if (location.unreadable.length) $("ground").append(el("p", { className: "error" }, `Unreadable tiles: ${location.unreadable.join(", ")}`));
    $("candidates").replaceChildren(...location.candidates.map((each, place) => card(each, place, tiles[place])));
    say("");
  } catch (error) {
    say(error.message, true);
  }
  clearInterval(polling);
  $("pick").disabled = false;
}

$("pick").onclick = () => $("picture").click();
$("picture").onchange = () => {
  const [file] = $("picture").files;
  $("picture").value = "";
  if (file) locate(async () => ({ image: (await shrunk(file, 1280)).split(",")[1] }));
};
const frame = new URLSearchParams(location.hash.slice(1));
if (frame.has("source_id")) locate(() => Object.fromEntries(frame));
