// The open moment's place among the results, and the way to its neighbors.
import { go, state } from "../address.js";
import { $ } from "../dom.js";
import { linkTo } from "../search/card.js";
import { sameMoment, shownMoments } from "../search/results.js";

// More results are fetched when this few are left.
const FEW = 3;
let direction = 1;
let extended = null; // the list for which more was asked
let waitingAt = null; // the moment at which N met the list's end

const place = () => (state.open ? shownMoments().findIndex((each) => sameMoment(each, state.open)) : -1);
const hasMore = () => $("more").checkVisibility();

export const openResult = () => shownMoments()[place()];
export const comingResult = () => shownMoments()[place() + direction];

export function showPlace() {
  const [at, count] = [place(), shownMoments().length];
  $("place").textContent = at < 0 ? "" : `${at + 1} of ${count}${hasMore() ? "+" : ""}`;
  [$("previous").disabled, $("next").disabled] = [at <= 0, at === count - 1 && !hasMore()];
}

export function step(by) {
  const next = shownMoments()[place() + by];
  [direction, waitingAt] = [by, !next && by > 0 && hasMore() ? state.open : null];
  if (next) go({ ...state, open: linkTo(next) }, { replace: true });
  if (by < 0 || place() < shownMoments().length - FEW || !hasMore() || extended === shownMoments()) return;
  extended = shownMoments();
  $("more").click();
}

// The page shows its button for more just after its moments.
addEventListener("moments", () => queueMicrotask(() => {
  if (waitingAt && state.open && sameMoment(waitingAt, state.open)) step(1);
  showPlace();
}));
addEventListener("playerclose", () => ([direction, waitingAt] = [1, null]));
