// The page that places a picture on aerial tiles.
import { json } from "./api.js";
import { $, counted, el, shrunk } from "./dom.js";

const POLL_MS = 700;

const statements = (sentences) => el("p", { className: "statements" }, ...sentences.map((each) => el("span", {}, each)));

// What speaks for a tile and what speaks against it.
function reasons({ agree, differ }) {
  const [shared, lacking] = [true, false].map((wanted) => agree.filter(({ is_notable }) => is_notable === wanted).map((each) => each.ground_sentence));
  const line = (tag, ...cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, cell)));
  const differences = differ.map((each) => line("td", each.ground_sentence, each.aerial_sentence));
  const table = el("table", {}, line("th", "From the street", "From above"), ...differences);
  const absent = lacking.length && el("details", { className: "quiet" }, el("summary", {}, `${counted(lacking.length, "thing")} that neither view shows`), lacking.join(" "));
  return [
    agree.length && el("section", { className: "agree" }, el("h3", {}, `${agree.length} of the answers agree`), statements(shared), absent),
    differ.length && el("section", { className: "differ" }, el("h3", {}, `${differ.length} of the answers differ`), table),
    !agree.length && !differ.length && el("p", {}, "No question has a sure answer in both views."),
  ];
}

function card(tile, place, src) {
  const { aerial, score, latitude, longitude } = tile;
  const where = latitude === null ? "" : `${latitude.toFixed(6)}, ${longitude.toFixed(6)} · `;
  const heading = el(
    "div",
    { className: "heading" },
    el("h2", { title: aerial }, `${place + 1}. ${aerial.split(/[\\/]/).pop()}`),
    el("p", { className: "quiet" }, `${where}score ${score.toFixed(3)}`),
  );
  return el("li", { className: "panel" }, el("img", { src, alt: "Aerial tile" }), heading, el("div", { className: "reasons" }, ...reasons(tile)));
}

function say(message, failed = false) {
  Object.assign($("state"), { textContent: message, className: failed ? "error" : "" });
  [$("start").hidden, $("found").hidden] = [!message, Boolean(message)];
}

async function showProgress() {
  const { message, share } = await json("locate/progress").catch(() => ({}));
  if (message && $("pick").disabled) $("state").replaceChildren(`${message}…`, el("progress", share === null ? {} : { value: share }));
}

async function locate(makeBody) {
  say("Describing the picture and its candidates… New tiles take a few seconds each.");
  $("pick").disabled = $("drop").hidden = true;
  const polling = setInterval(showProgress, POLL_MS);
  try {
    const { location, picture, tiles } = await json("locate", { body: await makeBody() });
    const how = location.reranked ? "Ranked by the pictures and their descriptions." : "Ranked by the pictures alone.";
    $("ground").replaceChildren(
      el("h2", {}, "Your picture"),
      el("img", { src: picture, alt: "The picture to locate" }),
      el("p", {}, location.description || "The models are sure of no feature in it."),
      el("p", { className: "quiet" }, `${how} The first tile is the most alike, which need not be the place. Only what the models are sure of is stated, and it can still be wrong.`),
    );
    if (location.unreadable.length) $("ground").append(el("p", { className: "error" }, `Unreadable tiles: ${location.unreadable.join(", ")}`));
    $("candidates").replaceChildren(...location.candidates.map((each, place) => card(each, place, tiles[place])));
    say("");
  } catch (error) {
    say(error.message, true);
  }
  clearInterval(polling);
  $("pick").disabled = $("drop").hidden = false;
}

function locateFile(file) {
  if (file && !$("pick").disabled) locate(async () => ({ image: (await shrunk(file, 1280)).split(",")[1] }));
}

$("pick").onclick = $("drop").onclick = () => $("picture").click();
$("picture").onchange = () => {
  const [file] = $("picture").files;
  $("picture").value = "";
  locateFile(file);
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  locateFile(event.dataTransfer.files[0]);
};
const frame = new URLSearchParams(location.hash.slice(1));
if (frame.has("source_id")) locate(() => Object.fromEntries(frame));
