// The words in the search box, and how they join the search.
import { changeSearch, state } from "../address.js";
import { $ } from "../dom.js";

// Searches with these changes and the words that are in the box now, which may not have been sent yet.
export function searchTyped(changes = {}) {
  const text = $("query").value.trim();
  // Edited conditions and marks hold until the words change. A search by example that had none keeps its marks.
  const words = text === (state.text ?? "") ? {} : { text, query: null, ...(state.text && { right: null, wrong: null }) };
  changeSearch({ ...words, ...changes });
}

// The box's own ✕ is the one way to empty it that is no kind of typing.
$("query").oninput = ({ inputType }) => !inputType && !$("query").value && state.text && searchTyped();
