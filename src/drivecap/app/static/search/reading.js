// How the query was read, as conditions that can be changed or removed.
import { changeSearch, state } from "../address.js";
import { $, counted, el, spoken, toast } from "../dom.js";
import { library } from "../library.js";

const UNITS = { _mps2: "m/s²", _mps: "m/s", _m: "m", _s: "s" };
const WORDS = { min: "at least", max: "at most", any_of: "road user", kinds: "event", like: "looks like", appearance: "looks like", seconds: "duration_s" };
const TEXTS = ["any_of", "kinds", "like", "appearance", "side"];

const at = (tree, path) => path.reduce((node, key) => node[key], tree);
// The words stay in the box, unless no condition is left, when they would be read anew.
const searchFor = (query) => changeSearch(query.find || query.appearance || query.when || query.area ? { query } : { query: null, text: "" });

function without(typed, path) {
  const query = structuredClone(typed);
  const [holder, key] = [at(query, path.slice(0, -1)), path.at(-1)];
  if (Array.isArray(holder)) holder.splice(key, 1);
  else delete holder[key];
  if (query.find?.type === "all" && query.find.of.length === 1) query.find = query.find.of[0];
  while (!query.find && query.then?.length) {
    const step = query.then.shift();
    // To search for what must not follow would turn the search into its opposite.
    if (step.absent) toast("").finish("“Not followed by” was removed too, since nothing comes before it now.");
    else query.find = step.find;
  }
  return query;
}

// Yields the path and the name of each number and word in a condition that people can change.
function* values(node, path, name = "") {
  const key = path.findLast((step) => typeof step === "string");
  if (typeof node === "object") {
    for (const [inner, value] of Object.entries(node)) {
      yield* values(value, [...path, Array.isArray(node) ? Number(inner) : inner], node.type === "measure" ? node.of : key);
    }
  } else if (key === "min" || key === "max") yield [path, `${measure(name)} ${WORDS[key]}`];
  else if (typeof node === "number" || TEXTS.includes(key)) yield [path, measure(key)];
}

function measure(key) {
  const name = WORDS[key] ?? key;
  const [suffix, unit] = Object.entries(UNITS).find(([end]) => name.endsWith(end)) ?? [""];
  return spoken(name.slice(0, name.length - suffix.length).replace("min_ttc", "time to collision")) + (unit ? ` (${unit})` : "");
}

function editor(typed, path) {
  const query = structuredClone(typed);
  const fields = [...values(at(query, path), path)].map(([leaf, name]) => {
    const isNumber = typeof at(query, leaf) === "number";
    const choices = leaf.at(-1) === "side" ? ["left", "right"] : leaf.at(-2) === "kinds" && [...new Set([...library.kinds, at(query, leaf)])];
    const field = choices
      ? el("select", {}, ...choices.map((choice) => new Option(spoken(choice), choice)))
      : el("input", isNumber ? { type: "number", step: "any", required: true } : { required: true });
    field.value = at(query, leaf);
    field.oninput = () => (at(query, leaf.slice(0, -1))[leaf.at(-1)] = isNumber ? Number(field.value) : field.value);
    return el("label", {}, `${name} `, field);
  });
  const onsubmit = (event) => (event.preventDefault(), searchFor(query));
  return el("form", { onsubmit }, ...fields, fields.length ? el("button", { className: "primary" }, "Apply") : "This can only be removed.");
}

function condition(typed, { path, words }) {
  const remove = el("button", { ariaLabel: `Remove: ${words}`, onclick: () => searchFor(without(typed, path)) }, "✕");
  const change = el("details", { className: "menu" }, el("summary", { title: "Change this" }, words), editor(typed, path));
  return el("span", { className: "condition" }, change, remove);
}

export function showReading({ as_typed, conditions, not_understood, unjudged, caveats }, action) {
  const unread = not_understood.map((words) => {
    const remove = el("button", { ariaLabel: `Search without: ${words}`, onclick: () => searchFor(as_typed) }, "✕");
    return el("span", { className: "condition error" }, `Not understood: ${words}`, remove);
  });
  const parts = [...conditions.map((each) => condition(as_typed, each)), ...unread];
  // The caveats are: what was not understood, a line for each reason of `unjudged`, and then any others.
  const lines = caveats.slice(unread.length ? 1 : 0).map((line) => el("p", {}, line));
  const reasons = lines.splice(0, Object.keys(unjudged).length);
  const sources = counted(Object.values(unjudged).reduce((sum, count) => sum + count, 0), "source");
  $("reading").replaceChildren(
    parts.length ? el("div", { className: "row" }, !state.query ? "Read as" : state.text ? "Edited to" : "Searching for", ...parts) : "",
    reasons.length ? el("details", { className: "quiet" }, el("summary", {}, `${sources} could not be judged, and may hold more`), ...reasons) : "",
    ...lines,
    action ? el("button", { className: "chip", onclick: action.run }, action.label) : "",
  );
}
