// Where a source has pictures, and which file holds them.

// Cameras start and stop about a frame away from their log, which is no gap.
const SLACK_S = 0.2;

export const partAt = (source, time) => Math.max(0, Math.min(Math.floor(time / source.part_s), Math.ceil(source.duration_s / source.part_s) - 1));

// The start and end of each stretch that the chosen camera filmed.
export function filmedStretches({ filmed_s, others_filmed_s, camera, duration_s }) {
  return (others_filmed_s[camera] ?? filmed_s).map(([start, end]) => [start < SLACK_S ? 0 : start, end > duration_s - SLACK_S ? Infinity : end]);
}

// A video may round the time that it is set to.
export const filmedAt = (source, time) => filmedStretches(source).find(([start, end]) => start - 0.001 <= time && time < end);

export function unfilmedStretches(source) {
  const edges = [0, ...filmedStretches(source).flat(), source.duration_s];
  return edges.flatMap((start_s, place) => (place % 2 === 0 && start_s < edges[place + 1] ? [{ start_s, end_s: edges[place + 1] }] : []));
}

// The file that holds a time, and the source's times at which that file starts and ends.
export function fileAt(source, time) {
  const base = `api/sources/${source.id}`;
  if (source.plays_as_it_is) return { address: `${base}/video`, start: 0, end: Infinity };
  const part = partAt(source, time);
  return { address: `${base}/preview/${part}?camera=${encodeURIComponent(source.camera)}`, start: part * source.part_s, end: (part + 1) * source.part_s };
}
