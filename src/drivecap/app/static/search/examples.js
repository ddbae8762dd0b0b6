// The pictures of a search. They are too large for the address, which names them in the browser's storage.
import { state } from "../address.js";
import { $, counted, el, shrunk } from "../dom.js";
import { searchTyped } from "./words.js";

const MOST_IMAGES = 8;
const MOST_KEPT = 24;
const PREFIX = "image-";

export function imagesOf(keys = []) {
  const urls = keys.map((key) => localStorage.getItem(PREFIX + key));
  if (urls.includes(null)) throw new Error("This search is by a picture that this browser does not have; choose it again.");
  return urls.map((url) => url.split(",")[1]);
}

export async function addImages(files) {
  // A link may name pictures that this browser lacks. The new ones take their place.
  const keys = (state.images ?? []).filter((key) => localStorage.getItem(PREFIX + key));
  if (keys.length + files.length > MOST_IMAGES) throw new Error(`A search takes ${MOST_IMAGES} images at most.`);
  const kept = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  for (const name of kept.sort().slice(0, -MOST_KEPT)) localStorage.removeItem(name);
  for (const [place, file] of files.entries()) {
    keys.push(`${Date.now()}-${place}`);
    localStorage.setItem(PREFIX + keys.at(-1), await shrunk(file, 512));
  }
  searchTyped({ images: keys });
}

export function showExamples() {
  const chip = (title, changes, content) =>
    el("button", { type: "button", className: "chip", title, onclick: () => searchTyped(changes) }, content, "✕");
  const images = (state.images ?? []).map((key) => {
    const picture = el("img", { src: localStorage.getItem(PREFIX + key) ?? "icon.svg", alt: "Image" });
    return chip("Remove this image", { images: state.images.filter((other) => other !== key) }, picture);
  });
  const like = state.like && chip("Remove", { like: null }, el("span", {}, `Like ${state.like.name}`));
  const marks = ["right", "wrong"].filter((name) => state[name]).map((name) =>
    chip("Take back the last one", { [name]: state[name].slice(0, -1) }, el("span", {}, counted(state[name].length, `${name} mark`))));
  const concept = state.concept && chip("Search without it", { concept: null }, el("span", {}, `Concept ${state.concept}`));
  $("examples").replaceChildren(...images, like || "", concept || "", ...marks);
}
