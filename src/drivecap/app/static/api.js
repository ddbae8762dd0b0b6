export const UNREACHABLE = "The server cannot be reached. Is drivecap serve still running?";

export async function request(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const options = { method, signal, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, options).catch((error) => {
    throw error.name === "AbortError" ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const error = new Error(problem.detail ?? `The server failed (${response.status}); its terminal says why.`);
  // The same request would be refused again.
  throw Object.assign(error, { isRefusal: [400, 422].includes(response.status) });
}

export const json = async (path, options) => (await request(path, options)).json();

// Hands the file in a response to the browser, and returns its name.
export async function saveAs(response) {
  const [, download] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return download;
}

export async function* jsonLines(path, options) {
  const reader = (await request(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

export const FRONT = "ring_front_center";
export const cameraLabel = (camera) => (camera === FRONT ? "front" : camera.replaceAll("_", " "));
// A moment's own `box` is drawn over its picture, which then needs no other mark.
export function thumbnail({ source_id, time_s, camera, track_ids, box }) {
  const actors = (box ? [] : (track_ids ?? [])).filter((id) => id !== "ego").slice(0, 20);
  return `api/sources/${source_id}/thumbnail?${new URLSearchParams([...Object.entries({ time_s, camera }), ...actors.map((id) => ["track_ids", id])])}`;
}
