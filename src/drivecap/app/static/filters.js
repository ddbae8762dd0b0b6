// The filter chips, which show the state's filters and change them.
import { changeSearch, state } from "./address.js";
import { $, counted, el, fillSelect, spoken } from "./dom.js";
import { folderName, library } from "./library.js";

const form = $("filters");
const LISTS = ["kinds", "categories"];
const ROAD_USERS = ["car", "truck", "bus", "trailer", "motorcycle", "cyclist", "pedestrian"];
const MOST_LISTED = 200;

const chosenSources = () => [state.filters?.sources ?? []].flat();

function change(name, value) {
  const { [name]: _, ...others } = state.filters ?? {};
  changeSearch({ filters: value === "" || value.length === 0 ? others : { ...others, [name]: value } });
}

function showSourceChoices() {
  const [chosen, typed] = [chosenSources(), $("source-name").value.toLowerCase()];
  const folders = [...Map.groupBy(library.sources, ({ folder }) => folder)].filter(([, inside]) => inside.length > 1);
  const choices = [
    ...folders.map(([folder, inside]) => [folder, `Folder ${folderName(folder)} (${inside.length})`]),
    ...library.sources.map(({ id, name }) => [id, name]),
  ];
  const listed = choices.filter(([value, label]) => chosen.includes(value) || label.toLowerCase().includes(typed));
  const focused = $("source-choices").contains(document.activeElement) && document.activeElement.value;
  const box = (value) => el("input", { type: "checkbox", name: "sources", value, checked: chosen.includes(value) });
  $("source-choices").replaceChildren(
    ...listed.slice(0, MOST_LISTED).map(([value, label]) => el("label", {}, box(value), ` ${label}`)),
    listed.length > MOST_LISTED ? el("p", { className: "quiet" }, "Type a name to see the others.") : "",
  );
  [...$("source-choices").querySelectorAll("input")].find((each) => each.value === focused)?.focus();
  const only = choices.find(([value]) => value === chosen[0])?.[1] ?? chosen[0];
  $("source-filter").firstElementChild.textContent = chosen.length > 1 ? counted(chosen.length, "choice") : (only ?? "All sources");
  $("source-filter").classList.toggle("set", chosen.length > 0);
}

export function showFilters() {
  const filters = state.filters ?? {};
  const kinds = Object.entries(library.event_counts).map(([kind, count]) => [kind, `${spoken(kind)} (${count})`]);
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
form.addEventListener("reset", (event) => (event.preventDefault(), changeSearch({ filters: null })));
form.addEventListener("submit", (event) => event.preventDefault());
$("source-name").oninput = showSourceChoices;
