// Marking results right or wrong, and keeping those marks as a concept.
import { changeSearch, go, state } from "../address.js";
import { request } from "../api.js";
import { $, el, fillSelect, onSubmit, reporting } from "../dom.js";
import { announceChange, library } from "../library.js";

export function markButtons({ source_id, camera, start_s, end_s }) {
  const button = (name, label, title) => {
    // The next result slides under the pointer, and a double click would mark that too.
    const onclick = (event) => event.detail > 1 || changeSearch({ [name]: [...(state[name] ?? []), { source_id, camera, start_s, end_s }] });
    return el("button", { className: name, title, ariaLabel: `Mark as ${name}`, onclick }, label);
  };
  return el("span", { className: "marks" }, button("right", "✓ Right", "Find more like this"), button("wrong", "✗ Wrong", "Find fewer like this"));
}

export const hasMarks = () => Boolean(state.like || state.right || state.wrong);

// The part of a request that holds the marks.
export const marksOf = ({ like, right = [], wrong, concept }) => ({ like: like ? [like.span, ...right] : right, unlike: wrong, concept });

export function showConcepts() {
  fillSelect($("concepts"), [["", "Concepts"], ...library.concepts.map((name) => [name, name])]);
  $("concepts").value = library.concepts.includes(state.concept) ? state.concept : "";
  $("concepts").hidden = !library.concepts.length;
  $("save-concept").hidden = !hasMarks() || Boolean(state.images);
  $("remove-concept").hidden = !state.concept;
  $("concept-name").value ||= state.concept ?? "";
}

onSubmit($("save-concept"), async () => {
  const name = $("concept-name").value.trim();
  await request("concepts", { body: { name, search: { ...(state.query ? { query: state.query } : { text: state.text }), ...marksOf(state) } } });
  $("concept-name").value = "";
  await announceChange({ isShown: true });
  go({ concept: name, filters: state.filters, encoder: state.encoder });
});
$("concepts").onchange = () => (($("concept-name").value = ""), go({ concept: $("concepts").value }));
$("remove-concept").onclick = reporting(async () => {
  if (!confirm(`Delete the concept “${state.concept}” with its marks?`)) return;
  await request(`concepts?${new URLSearchParams({ name: state.concept })}`, { method: "DELETE" });
  $("concept-name").value = "";
  go({});
  await announceChange();
});
