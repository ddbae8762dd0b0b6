// The filter chips.
import { $, fillSelect, spoken } from "./dom.js";
import { library, onLibraryChange } from "./library.js";

const form = $("filters");
const LISTS = ["kinds", "categories", "sources"];
const ROAD_USERS = ["car", "truck", "bus", "trailer", "motorcycle", "cyclist", "pedestrian"];
const ranges = [...form.querySelectorAll("details")];

export function chosenFilters() {
  const set = [...new FormData(form)].filter(([, value]) => value !== "");
  const typed = (name, value) => (LISTS.includes(name) ? [value] : name === "side" ? value : Number(value));
  return Object.fromEntries(set.map(([name, value]) => [name, typed(name, value)]));
}

export function setFilters(filters) {
  for (const field of form.querySelectorAll("[name]")) field.value = [filters[field.name] ?? ""].flat()[0];
  showChips();
}

function showChips() {
  for (const select of form.querySelectorAll("select")) select.classList.toggle("set", select.value !== "");
  for (const range of ranges) {
    const [low, high] = [...range.querySelectorAll("input")].map((input) => input.value);
    const bounds = low && high ? `${low}–${high}` : low ? `≥ ${low}` : high && `≤ ${high}`;
    range.firstElementChild.textContent = range.dataset.name + (bounds && ` ${bounds} ${range.dataset.unit}`);
    range.classList.toggle("set", bounds !== "");
  }
  form.querySelector("[type=reset]").hidden = !form.querySelector(".set");
}

export function onFilterChange(listener) {
  form.addEventListener("change", () => (showChips(), listener()));
  form.addEventListener("reset", (event) => (event.preventDefault(), setFilters({}), listener()));
}

form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", (event) => {
  for (const range of ranges) if (!range.contains(event.target)) range.open = false;
});

onLibraryChange(() => {
  const kinds = Object.entries(library.event_counts).map(([kind, count]) => [kind, `${spoken(kind)} (${count})`]);
  fillSelect(form.elements.kinds, [["", "Any event"], ...kinds]);
  fillSelect(form.elements.categories, [["", "Any road user"], ...ROAD_USERS.map((noun) => [noun, spoken(noun)])]);
  fillSelect(form.elements.sources, [["", "All sources"], ...library.sources.map(({ id, name }) => [id, name])]);
  showChips();
});
