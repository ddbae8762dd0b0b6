// How the query was read, as conditions that can be changed or removed.
import { changeSearch, state } from "../address.js";
import { $, capitalized, counted, el, sumOf, toast } from "../dom.js";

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

function editor(typed, editables) {
  const query = structuredClone(typed);
  const fields = editables.map(({ path, name, value, size, choices }) => {
    const field = Object.keys(choices).length
      ? el("select", {}, ...Object.entries(choices).map(([choice, words]) => new Option(capitalized(words), choice)))
      : el("input", size ? { type: "number", step: "any", required: true } : { required: true });
    field.value = value;
    field.oninput = () => (at(query, path.slice(0, -1))[path.at(-1)] = size ? Number((field.value * size).toFixed(3)) : field.value);
    return el("label", {}, `${capitalized(name)} `, field);
  });
  const onsubmit = (event) => (event.preventDefault(), searchFor(query));
  return el("form", { onsubmit }, ...fields, fields.length ? el("button", { className: "primary" }, "Apply") : "This can only be removed.");
}

function condition(typed, { path, words, fields }) {
  const remove = el("button", { ariaLabel: `Remove: ${words}`, onclick: () => searchFor(without(typed, path)) }, "✕");
  const change = el("details", { className: "menu" }, el("summary", { title: "Change this" }, words), editor(typed, fields));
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
  const sources = counted(sumOf(unjudged), "source");
  $("reading").replaceChildren(
    parts.length ? el("div", { className: "row" }, !state.query ? "Read as" : state.text ? "Edited to" : "Searching for", ...parts) : "",
    reasons.length ? el("details", { className: "quiet" }, el("summary", {}, `${sources} could not be judged, and may hold more`), ...reasons) : "",
    ...lines,
    action ? el("button", { className: "chip", onclick: action.run }, action.label) : "",
  );
}
