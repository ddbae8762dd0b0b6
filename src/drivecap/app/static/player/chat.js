// The conversation about a source. It lasts as long as the tab does.
import { FRONT, cameraLabel, jsonLines } from "../api.js";
import { $, clock, el, fillSelect, onSubmit } from "../dom.js";
import { chosenEvent } from "./events.js";
import { library, onLibraryChange } from "../library.js";
import { seek } from "./playback.js";

const HINT = "Counts, times and sides come from the tracks and events. The model is asked only how things look.";
const MOST_TIMES = 8;
let chosenSpan = null;
let running = null;

const turnsOf = (sourceId) => JSON.parse(sessionStorage.getItem(`talk-${sourceId}`) ?? "[]");
const showLatest = () => ($("messages").scrollTop = $("messages").scrollHeight);

function draw(turns) {
  const nodes = turns.flatMap(({ about, question, answer, failed, times = [] }, place) => [
    about !== turns[place - 1]?.about && el("p", { className: "quiet" }, about),
    el("p", { className: "asked" }, question),
    el("p", { className: failed ? "answer error" : "answer" }, answer),
    times.length && el("div", { className: "row" }, ...times.map((time) => el("button", { className: "chip", onclick: () => seek(time) }, clock(time)))),
  ]);
  $("messages").replaceChildren(el("p", { className: "quiet" }, HINT), ...nodes.filter(Boolean));
  showLatest();
  // A hidden button would drop the focus on the player, where letters are commands.
  if (document.activeElement === $(running ? "send" : "stop")) $("question").focus();
  [$("send").hidden, $("stop").hidden] = [Boolean(running), !running];
}

export function startChat(getSpan) {
  running?.abort();
  [chosenSpan, running] = [getSpan, null];
  draw(getSpan ? turnsOf(getSpan().source_id) : []);
}

async function ask() {
  const question = $("question").value.trim();
  if (!question || running) return;
  const { source_id, camera, start_s, end_s } = chosenSpan();
  const about = `About ${clock(start_s)} – ${clock(end_s)}${camera === FRONT ? "" : `, ${cameraLabel(camera)}`}`;
  const turns = turnsOf(source_id);
  // Answers about another stretch were about other frames.
  const earlier = turns.filter((each) => each.about === about && !each.failed).map((each) => [each.question, each.answer]);
  const [turn, own] = [{ about, question, answer: "" }, new AbortController()];
  [$("question").value, running] = ["", own];
  turns.push(turn);
  draw(turns);
  try {
    const event = chosenEvent() && [chosenEvent().track_id, chosenEvent().time_s];
    const body = { question, camera, start_s, end_s, earlier, event, vlm: $("vlm").value };
    let isWhole = false;
    for await (const line of jsonLines(`sources/${source_id}/ask`, { body, signal: own.signal })) {
      if (line.error) throw new Error(line.error);
      isWhole = "by" in line;
      turn.answer = (turn.answer + line.text).trimStart();
      turn.times = [...new Set(line.moments?.map((moment) => moment.start_s))].slice(0, MOST_TIMES);
      draw(turns);
    }
    if (!isWhole) throw new Error("The answer broke off. Ask again.");
    turn.answer ||= "The model said nothing.";
  } catch (error) {
    Object.assign(turn, { failed: true, answer: `${turn.answer}\n${own.signal.aborted ? "(Stopped.)" : error.message}`.trim() });
    if (!own.signal.aborted) $("question").value ||= question;
  }
  sessionStorage.setItem(`talk-${source_id}`, JSON.stringify(turns));
  if (running !== own) return;
  running = null;
  draw(turns);
}

onSubmit($("ask"), ask);
// A hidden tab cannot be scrolled, and a phone's keyboard makes it shorter.
new ResizeObserver(showLatest).observe($("messages"));
$("stop").onclick = () => running.abort();
onLibraryChange(() => fillSelect($("vlm"), library.vlms.map((name) => [name, name])));
