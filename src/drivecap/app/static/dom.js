// Pages are built from nodes, never from markup, so that names and captions stay text.

export const $ = (id) => document.getElementById(id);

export function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function fillSelect(select, choices) {
  const before = select.value;
  if (JSON.stringify(choices) === JSON.stringify([...select.options].map(({ value, text }) => [value, text]))) return;
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  if (choices.some(([value]) => value === before)) select.value = before;
}

export function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function lengthOfTime(seconds) {
  const [size, unit] = seconds >= 3600 ? [3600, "h"] : seconds >= 90 ? [60, "min"] : [1, "s"];
  return `${(seconds / size).toLocaleString("en", { maximumFractionDigits: seconds / size < 10 ? 1 : 0 })} ${unit}`;
}

export function dateAndTime({ clock_time, clock_guess }) {
  const words = clock_time?.replace(/T(.{8})(\.\d+)?/, " $1 ").replace(/Z$/, "UTC").trim();
  return words && clock_guess ? `${words} (a guess)` : words;
}

export const capitalized = (words) => words.charAt(0).toUpperCase() + words.slice(1);
export const spoken = (kind) => capitalized(kind.replaceAll("_", " "));
export const sumOf = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function placeAlong(node, start, end) {
  Object.assign(node.style, { left: `${100 * start}%`, width: `${100 * (end - start)}%` });
  return node;
}

// A toast stays, with a progress bar, until `finish` is called.
export function toast(message) {
  const [words, bar] = [el("span", {}, message), el("progress")];
  const node = el("div", { className: "toast" }, words, bar);
  $("toasts").append(node);
  // Showing it anew lifts it above an open dialog.
  $("toasts").togglePopover(false);
  $("toasts").togglePopover(true);
  return {
    update(text, share) {
      words.textContent = text;
      if (share === undefined) bar.removeAttribute("value");
      else bar.value = share;
    },
    finish(text, failed = false) {
      words.textContent = text;
      bar.remove();
      node.classList.toggle("error", failed);
      setTimeout(() => node.remove(), failed ? 12000 : 3500);
    },
  };
}

// Wraps a handler so that its failure is shown.
export const reporting = (handler) => async (...values) => {
  try {
    await handler(...values);
  } catch (error) {
    if (error.name !== "AbortError") toast("").finish(error.message, true);
  }
};

// Changes are sent one after the other, so that each sees what the last one left.
let lastChange = Promise.resolve();
export const inTurn = (handler) => (...values) => (lastChange = lastChange.then(() => reporting(handler)(...values)));

export function onSubmit(form, handler) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reporting(handler)();
  });
}

// A picture file as a JPEG data URL, small enough to send.
export async function shrunk(file, longestSide) {
  const picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not a readable picture; use JPEG, PNG or WebP.`);
  });
  const scale = Math.min(1, longestSide / Math.max(picture.width, picture.height));
  const canvas = el("canvas", { width: Math.ceil(picture.width * scale), height: Math.ceil(picture.height * scale) });
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/jpeg", 0.92);
}
