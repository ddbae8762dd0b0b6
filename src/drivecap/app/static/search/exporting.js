// The Export menu.
import { request, saveAs } from "../api.js";
import { $, toast } from "../dom.js";

let selection = null;

export function offerExport(label, chosen) {
  selection = chosen;
  $("export").hidden = !label;
  $("export").firstElementChild.textContent = label;
}

async function download(format) {
  $("export").open = false;
  const progress = toast("Preparing the export…");
  try {
    const response = await request("export", { body: { format, ...selection } });
    const name = await saveAs(response);
    const leftOut = response.headers.get("Drivecap-Left-Out");
    if (!leftOut) return progress.finish(`Exported ${name}.`);
    const { count, total, first } = JSON.parse(decodeURIComponent(leftOut));
    const others = count > 1 ? " The other causes are in its left-out.txt." : "";
    progress.finish(`Exported ${total - count} of ${total} moments to ${name}. Left out: ${first.replace(/\.?$/, ".")}${others}`, true);
  } catch (error) {
    progress.finish(error.message, true);
  }
}

const formats = [...$("export").querySelectorAll("button")];
for (const button of formats) button.onclick = () => download(button.value);
$("export").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  $("export").open = true;
  formats.at((formats.indexOf(event.target) + step) % formats.length).focus();
};
