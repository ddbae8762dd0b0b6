// Takes a source out of the library, after saying what goes with it.
import { json, request } from "../api.js";
import { reporting, toast } from "../dom.js";
import { follow, followJobs } from "../jobs.js";
import { announceChange } from "../library.js";

// An upload's lines, zones and calibration lie in its folder, and go with it.
async function lostWithUpload(id) {
  const [shapes, points] = await Promise.all(["zones", "ground"].map((name) => json(`sources/${id}/${name}`))).catch(() => []);
  if (!shapes) return ", with any lines, zones and calibration";
  const lost = [Object.keys(points.ground).length && "its calibration", shapes.length && `its lines and zones: ${shapes.map(({ name }) => `“${name}”`).join(", ")}`];
  return lost.some(Boolean) ? `, with ${lost.filter(Boolean).join(" and ")}` : "";
}

export const removeSource = reporting(async ({ id, name, is_upload }, onConfirmed) => {
  const fate = is_upload ? `Its files are deleted for good${await lostWithUpload(id)}.` : "Its files stay where they are.";
  if (!confirm(`Remove ${name} from the library? ${fate} Its labels are kept.`)) return;
  onConfirmed();
  const response = await request(`sources/${id}`, { method: "DELETE" });
  // A library that is busy answers with a job.
  if (response.status === 202) follow(await response.json());
  else toast("").finish(`${name} is removed.`), followJobs();
  await announceChange();
});
