// The filter bar, whose fields are named for the filters that they set.
import { go, state } from "../address.js";
import { $, capitalized, counted, el, fillSelect, reporting, spoken } from "../dom.js";
import { folderName, library, sourcePager } from "../library.js";
import { searchTyped } from "./words.js";

const form = $("filters");
const LISTS = ["kinds", "categories"];
const ROAD_USERS = ["car", "truck", "bus", "trailer", "motorcycle", "cyclist", "pedestrian"];
const MOST_LISTED = 200;
const fetchPage = sourcePager();
const labels = new Map(); // of the sources and folders that have been listed

const chosen = (name) => [state.filters?.[name] ?? []].flat();
const rounded = (number, digits) => Number(number.toFixed(digits));
const setFilters = (filters) => (state.view === "statistics" ? go({ ...state, filters }) : searchTyped({ filters }));

export function changeFilters(changes) {
  const filters = { ...state.filters, ...changes };
  // A distance from no point is no filter.
  if (!filters.near) delete filters.within_m;
  setFilters(Object.fromEntries(Object.entries(filters).filter(([, value]) => value.length !== 0)));
}

function summarize(menu, words, otherwise) {
  menu.firstElementChild.textContent = words || otherwise;
  menu.classList.toggle("set", Boolean(words));
}

function showBoxes(list, name, choices, note) {
  const focused = list.contains(document.activeElement) && document.activeElement.value;
  const box = (value) => el("input", { type: "checkbox", name, value, checked: chosen(name).includes(value) });
  list.replaceChildren(...choices.map(([value, label]) => el("label", {}, box(value), ` ${label}`)), note ? el("p", { className: "quiet" }, note) : "");
  [...list.querySelectorAll("input")].find((each) => each.value === focused)?.focus();
}

const showSources = reporting(async () => {
  const ticked = chosen("sources");
  const name = () => summarize($("source-filter"), ticked.length > 1 ? counted(ticked.length, ticked.some((each) => /[\\/*]/.test(each)) ? "choice" : "source") : (labels.get(ticked[0]) ?? ticked[0]), "All sources");
  name();
  if (!$("source-filter").open && (ticked.length !== 1 || labels.has(ticked[0]))) return;
  const { sources, folders, fitting_count } = await fetchPage({ find: $("source-name").value, limit: MOST_LISTED });
  for (const [folder, size] of Object.entries(folders)) labels.set(folder, `Folder ${folderName(folder)} (${size})`);
  for (const { id, name } of sources) labels.set(id, name);
  // A choice from a link may lie on another page.
  const firstTicked = ticked.slice(0, MOST_LISTED);
  const unnamed = firstTicked.filter((value) => !labels.has(value));
  if (unnamed.length) for (const { id, name } of (await fetchPage(unnamed.map((id) => ["ids", id]))).sources) labels.set(id, name);
  const listed = [...new Set([...Object.keys(folders), ...sources.map(({ id }) => id), ...firstTicked])];
  const note = fitting_count > MOST_LISTED ? "Type a name to see the others." : !listed.length && "No source or folder fits.";
  showBoxes($("source-choices"), "sources", listed.map((value) => [value, labels.get(value) ?? value]), note);
  name();
});

function showGroups() {
  const groups = Object.entries(library.tags).flatMap(([tag, sizes]) =>
    Object.entries(sizes).map(([value, size]) => [`${tag}=${value}`, `${spoken(tag)}: ${value} (${size})`]));
  const others = chosen("tags").filter((tag) => !groups.some(([value]) => value === tag)).map((tag) => [tag, tag]);
  showBoxes($("group-choices"), "tags", [...groups, ...others], !groups.length && "No source has a tag yet. Give them one in the library.");
  summarize($("group-filter"), chosen("tags").map((tag) => String(tag).replace(/^.*?=/, "")).join(", "), "Group");
}

export function showFilters() {
  const filters = state.filters ?? {};
  const kinds = Object.entries(library.event_counts).map(([kind, count]) => [kind, `${capitalized(library.kind_names[kind])} (${counted(count, "event")})`]);
  const lists = { kinds: [["", "Any event"], ...kinds], categories: [["", "Any road user"], ...ROAD_USERS.map((noun) => [noun, spoken(noun)])] };
  for (const [name, choices] of Object.entries(lists)) {
    // A filter that is in force stays in sight, also when the library no longer offers it.
    const value = String(filters[name] ?? "");
    fillSelect(form.elements[name], choices.some(([each]) => each === value) ? choices : [...choices, [value, spoken(value)]]);
  }
  for (const field of form.querySelectorAll("select[name], [data-says]")) {
    const value = filters[field.name] ?? "";
    const shown = String(field.dataset.size && value !== "" ? rounded(value / field.dataset.size, 1) : value);
    // To set it again would drop what is being typed.
    if (field.dataset.shown !== shown) field.value = field.dataset.shown = shown;
    if (field.matches("select")) field.classList.toggle("set", shown !== "");
  }
  for (const menu of form.querySelectorAll("[data-name]")) {
    const said = [...menu.querySelectorAll("input")].filter(({ dataset }) => dataset.shown).map(({ dataset }) => dataset.says.replace("$", () => dataset.shown));
    summarize(menu, said.length && `${menu.dataset.name} ${said.join(" ")}`, menu.dataset.name);
  }
  form.elements.within_m.disabled = !filters.near;
  showSources();
  showGroups();
  form.classList.toggle("of-footage", state.view === "statistics");
  form.querySelector("[type=reset]").hidden = !state.filters;
}

form.addEventListener("change", ({ target }) => {
  const { name, value, type, checked, dataset } = target;
  // A date is reported at each digit of its year.
  if (!name || (type === "date" && !target.checkValidity())) return;
  if (type === "checkbox") return changeFilters({ [name]: checked ? [...chosen(name), value] : chosen(name).filter((each) => each !== value) });
  changeFilters({ [name]: value.trim() && (LISTS.includes(name) ? [value] : type === "number" ? rounded(value * (dataset.size ?? 1), 3) : value) });
});
form.addEventListener("reset", (event) => (event.preventDefault(), setFilters(null)));
form.addEventListener("submit", (event) => event.preventDefault());
$("source-name").oninput = showSources;
$("source-filter").ontoggle = showSources;
