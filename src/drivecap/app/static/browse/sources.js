// The library page: its statistics, and its sources by folder.
import { go } from "../address.js";
import { json, request } from "../api.js";
import { $, clock, counted, el, reporting } from "../dom.js";
import { startJob } from "../jobs.js";
import { announceChange, folderName, sourcePager } from "../library.js";

const PAGE = 100;
const fetchPage = sourcePager();
let offset = 0;

const searchIn = (label, source) => el("button", { className: "plain", onclick: () => go({ filters: { sources: [source] } }) }, label);
const table = (columns, rows) => {
  const line = (tag, cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, ...[cell].flat())));
  return el("div", { className: "scroll" }, el("table", {}, line("th", columns), ...rows.map((cells) => line("td", cells))));
};

// An upload's lines and zones lie in its folder, and go with it.
async function lostWithUpload(id) {
  const shapes = await json(`sources/${id}/zones`).catch(() => null);
  if (!shapes) return ", with any lines and zones";
  return shapes.length ? `, with its lines and zones: ${shapes.map(({ name }) => `“${name}”`).join(", ")}` : "";
}

const remove = reporting(async ({ id, name, is_upload }) => {
  const fate = is_upload ? `Its file is deleted for good${await lostWithUpload(id)}.` : "Its files stay where they are.";
  if (!confirm(`Remove ${name} from the library? ${fate} Its labels are kept.`)) return;
  await request(`sources/${id}`, { method: "DELETE" });
  await announceChange();
});

function row(source) {
  const tags = [source.is_upload && "upload", source.origin !== "real" && source.origin].filter(Boolean);
  return [
    [searchIn(source.name, source.id), ...tags.map((tag) => el("span", { className: "tag" }, tag))],
    clock(source.duration_s),
    [source.state, source.state === "not indexed" && el("button", { onclick: () => startJob(`sources/${source.id}/index`) }, "Index")],
    [
      el("a", { className: "button", href: `api/stats/page?sources=${source.id}` }, "Report"),
      el("button", { ariaLabel: `Remove ${source.name}`, disabled: source.state === "indexing", onclick: () => remove(source) }, "Remove"),
    ],
  ];
}

const listSources = reporting(async (from) => {
  const { sources, fitting_count } = await fetchPage({ find: $("find-source").value, offset: from, limit: PAGE });
  // The last source of the last page may have been removed.
  if (from && !sources.length) return listSources(from - PAGE);
  offset = from;
  const folders = [...Map.groupBy(sources, ({ folder }) => folder)].flatMap(([folder, inside]) => [
    el("h3", { title: folder }, inside[0].is_upload ? "Uploads" : folderName(folder), searchIn("Search this folder", folder)),
    table(["Name", "Length", "State", ""], inside.map(row)),
  ]);
  const turn = (label, to) => el("button", { disabled: to < 0 || to >= fitting_count, onclick: () => listSources(to) }, label);
  const shown = el("span", {}, `${from + 1} to ${from + sources.length} of ${counted(fitting_count, "source")}`);
  const pages = el("div", { className: "row" }, turn("Previous", from - PAGE), shown, turn("Next", from + PAGE));
  const none = el("p", { className: "quiet" }, $("find-source").value ? "No source has that name, folder or state." : "This library is empty.");
  $("source-list").replaceChildren(...(folders.length ? folders : [none]), fitting_count > PAGE ? pages : "");
});

export async function showSources() {
  listSources(offset);
  $("figures-headline").textContent = "Counting…";
  try {
    const { headline, tables } = await json("stats");
    $("figures-headline").textContent = headline;
    $("figures").replaceChildren(...Object.entries(tables).flatMap(([title, { columns, data }]) => [el("h3", {}, title), table(columns, data)]));
  } catch (error) {
    $("figures-headline").textContent = error.message;
  }
}

$("find-source").oninput = () => listSources(0);
