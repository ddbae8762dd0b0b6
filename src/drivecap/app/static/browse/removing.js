// Takes a source out of the library, after saying what goes with it.
import { json, request } from "../api.js";
import { reporting, toast } from "../dom.js";
import { follow, followJobs } from "../jobs.js";
import { announceChange } from "../library.js";

// An upload's lines and zones lie in its folder, and go with it.
async function lostWithUpload(id) {
  const shapes = await json(`sources/${id}/zones`).catch(() => null);
  if (!shapes) return ", with any lines and zones";
  return shapes.length ? `, with its lines and zones: ${shapes.map(({ name }) => `“${name}”`).join(", ")}` : "";
}

export const removeSource = reporting(async ({ id, name, is_upload }) => {
  const fate = is_upload ? `Its files are deleted for good${await lostWithUpload(id)}.` : "Its files stay where they are.";
  if (!confirm(`Remove ${name} from the library? ${fate} Its labels are kept.`)) return;
  const response = await request(`sources/${id}`, { method: "DELETE" });
  // A library that is busy answers with a job.
  if (response.status === 202) follow(await response.json());
  else toast("").finish(`${name} is removed.`), followJobs();
  await announceChange();
});
