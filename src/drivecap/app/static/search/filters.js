// The filter chips, which show the state's filters and change them.
import { state } from "../address.js";
import { $, counted, el, fillSelect, reporting, spoken } from "../dom.js";
import { folderName, library, sourcePager } from "../library.js";
import { searchTyped } from "./words.js";

const form = $("filters");
const LISTS = ["kinds", "categories"];
const ROAD_USERS = ["car", "truck", "bus", "trailer", "motorcycle", "cyclist", "pedestrian"];
const MOST_LISTED = 200;
const fetchPage = sourcePager();
const labels = new Map(); // of the sources and folders that have been listed

const chosenSources = () => [state.filters?.sources ?? []].flat();

function change(name, value) {
  const { [name]: _, ...others } = state.filters ?? {};
  searchTyped({ filters: value === "" || value.length === 0 ? others : { ...others, [name]: value } });
}

function nameChoice() {
  const chosen = chosenSources();
  $("source-filter").firstElementChild.textContent = chosen.length > 1 ? counted(chosen.length, "choice") : (labels.get(chosen[0]) ?? chosen[0] ?? "All sources");
  $("source-filter").classList.toggle("set", chosen.length > 0);
}

const showSourceChoices = reporting(async () => {
  nameChoice();
  const chosen = chosenSources();
  if (!$("source-filter").open && chosen.every((value) => labels.has(value))) return;
  const { sources, folders, fitting_count } = await fetchPage({ find: $("source-name").value, limit: MOST_LISTED });
  for (const [folder, size] of Object.entries(folders)) labels.set(folder, `Folder ${folderName(folder)} (${size})`);
  for (const { id, name } of sources) labels.set(id, name);
  // A choice from a link may lie on another page.
  const unnamed = chosen.filter((value) => !labels.has(value));
  if (unnamed.length) for (const { id, name } of (await fetchPage(unnamed.map((id) => ["ids", id]))).sources) labels.set(id, name);
  const listed = new Set([...Object.keys(folders), ...sources.map(({ id }) => id), ...chosen]);
  const focused = $("source-choices").contains(document.activeElement) && document.activeElement.value;
  const box = (value) => el("input", { type: "checkbox", name: "sources", value, checked: chosen.includes(value) });
  $("source-choices").replaceChildren(
    ...[...listed].map((value) => el("label", {}, box(value), ` ${labels.get(value) ?? value}`)),
    fitting_count > MOST_LISTED ? el("p", { className: "quiet" }, "Type a name to see the others.") : "",
    listed.size ? "" : el("p", { className: "quiet" }, "No source or folder fits."),
  );
  [...$("source-choices").querySelectorAll("input")].find((each) => each.value === focused)?.focus();
  nameChoice();
});

export function showFilters() {
  const filters = state.filters ?? {};
  const kinds = Object.entries(library.event_counts).map(([kind, count]) => [kind, `${spoken(kind)} (${counted(count, "event")})`]);
  const lists = { kinds: [["", "Any event"], ...kinds], categories: [["", "Any road user"], ...ROAD_USERS.map((noun) => [noun, spoken(noun)])] };
  for (const [name, choices] of Object.entries(lists)) {
    // A filter that is in force stays in sight, also when the library no longer offers it.
    const value = String(filters[name] ?? "");
    fillSelect(form.elements[name], choices.some(([each]) => each === value) ? choices : [...choices, [value, spoken(value)]]);
  }
  for (const field of form.querySelectorAll("select, [type=number]")) {
    field.value = String(filters[field.name] ?? "");
    if (field.matches("select")) field.classList.toggle("set", field.value !== "");
  }
  for (const range of form.querySelectorAll("details[data-name]")) {
    const [low, high] = [...range.querySelectorAll("input")].map((input) => input.value);
    const bounds = low && high ? `${low}–${high}` : low ? `≥ ${low}` : high && `≤ ${high}`;
    range.firstElementChild.textContent = range.dataset.name + (bounds && ` ${bounds} ${range.dataset.unit}`);
    range.classList.toggle("set", bounds !== "");
  }
  showSourceChoices();
  form.querySelector("[type=reset]").hidden = !state.filters;
}

form.addEventListener("change", ({ target: { name, value, type, checked } }) => {
  if (name === "sources") change(name, checked ? [...chosenSources(), value] : chosenSources().filter((each) => each !== value));
  else if (name) change(name, value && (LISTS.includes(name) ? [value] : type === "number" ? Number(value) : value));
});
form.addEventListener("reset", (event) => (event.preventDefault(), searchTyped({ filters: null })));
form.addEventListener("submit", (event) => event.preventDefault());
$("source-name").oninput = showSourceChoices;
$("source-filter").ontoggle = showSourceChoices;
