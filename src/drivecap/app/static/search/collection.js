// Shows the collection that the state names.
import { state } from "../address.js";
import { json, request } from "../api.js";
import { $, counted, el, inTurn } from "../dom.js";
import { offerExport } from "./exporting.js";
import { announceChange, library } from "../library.js";
import { load, showMoments, showNotice, shownMoments } from "./results.js";

let shown = {}; // the name and the moments of the collection that was drawn last

const isSameStretch = (one, other) => ["source_id", "camera", "start_s", "end_s"].every((name) => one[name] === other[name]);
const addressOf = (name) => `saved?collection=${encodeURIComponent(name)}`;

function showSize(name) {
  const size = library.collections[name] ?? 0;
  $("heading").textContent = `${name}: ${counted(size, "moment")}`;
  offerExport(size && `Export all ${counted(size, "moment")}`, { collection: name });
}

// A removed stretch keeps its place, so that no other slides under the pointer, and it can be put back.
function removeButton(collection, moment) {
  const { source_id, start_s, end_s, camera } = moment;
  const button = el("button", { className: "drop" });
  const draw = () => {
    button.textContent = moment.saved_id === null ? "Removed. Undo" : "Remove";
    button.classList.toggle("undo", moment.saved_id === null);
  };
  const toggle = inTurn(async () => {
    if (moment.saved_id === null) {
      await request("saved", { body: { collection, source_id, start_s, end_s, camera } });
      moment.saved_id = (await json(addressOf(collection))).at(-1).saved_id;
    } else {
      await request(`saved/${moment.saved_id}`, { method: "DELETE" });
      moment.saved_id = null;
    }
    draw();
    await announceChange({ isShown: true });
    showSize(collection);
  });
  button.onclick = (event) => event.detail > 1 || toggle();
  draw();
  return button;
}

export async function showCollection() {
  const name = state.collection;
  const moments = await load("Opening…", addressOf(name));
  if (!moments) return;
  // A change to the library draws the collection anew, and what was removed must still be there to put back.
  const before = shown.name === name && shown.moments === shownMoments() ? shown.moments : [];
  for (const [place, moment] of before.entries()) {
    if (moment.saved_id === null && !moments.some((each) => isSameStretch(each, moment))) moments.splice(place, 0, moment);
  }
  shown = { name, moments };
  if (!moments.length) return showNotice(`${name} is empty`, ["Save a stretch from the player to add it here."]);
  showMoments("", moments, { extra: (moment) => removeButton(name, moment) });
  showSize(name);
}
