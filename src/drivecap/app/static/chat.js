// The conversation about the chosen stretch.
import { FRONT, cameraLabel, jsonLines } from "./api.js";
import { $, clock, el, fillSelect, onSubmit } from "./dom.js";
import { library, onLibraryChange } from "./library.js";

let chosenSpan = null;
let [topic, earlier] = [null, []];
let running = new AbortController();

function post(className, text) {
  const node = el("p", { className }, text);
  $("messages").append(node);
  node.scrollIntoView({ block: "nearest" });
  return node;
}

export function startChat(getSpan) {
  running.abort();
  [chosenSpan, topic] = [getSpan, null];
  const hint = "The model sees a few frames of the stretch, with their times and its known events. It can be wrong.";
  $("messages").replaceChildren(el("p", { className: "quiet" }, hint));
}

async function ask() {
  const [question, button] = [$("question").value.trim(), $("ask").querySelector("button")];
  if (!question || button.disabled) return;
  const { source_id, camera, start_s, end_s } = chosenSpan();
  const about = `About ${clock(start_s)} – ${clock(end_s)}${camera === FRONT ? "" : `, ${cameraLabel(camera)}`}`;
  // Earlier answers were about other frames.
  if (about !== topic) [topic, earlier] = [post("quiet", about).textContent, []];
  [$("question").value, button.disabled, running] = ["", true, new AbortController()];
  post("asked", question);
  const answer = post("answer");
  try {
    const body = { question, camera, start_s, end_s, earlier, vlm: $("vlm").value };
    for await (const line of jsonLines(`sources/${source_id}/ask`, { body, signal: running.signal })) {
      if (line.error) throw new Error(line.error);
      answer.append(answer.textContent ? line.text : line.text.trimStart());
      answer.scrollIntoView({ block: "nearest" });
    }
    earlier.push([question, answer.textContent]);
    answer.textContent ||= "The model said nothing.";
  } catch (error) {
    if (error.name === "AbortError") return;
    [answer.textContent, answer.className] = [error.message, "answer error"];
    $("question").value ||= question;
  } finally {
    button.disabled = false;
  }
}

onSubmit($("ask"), ask);
onLibraryChange(() => fillSelect($("vlm"), library.vlms.map((name) => [name, name])));
