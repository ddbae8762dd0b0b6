// A list that holds only the rows in and near sight, so that thousands cost no more than a few.
const SPARE_ROWS = 25;

// `list` comes first in `scroller`, and its style's `--row` is the height of every row.
export function longList(scroller, list) {
  let [items, toRow] = [[], null];
  let [first, end] = [0, 0];
  const rowHeight = () => parseFloat(getComputedStyle(list).getPropertyValue("--row"));
  const rows = (from, to) => items.slice(from, to).map((item, place) => Object.assign(toRow(item), { ariaPosInSet: from + place + 1, ariaSetSize: items.length }));

  // Rows that stay are left alone, since one may have the focus.
  function fill() {
    const height = rowHeight();
    const from = Math.max(0, Math.min(Math.floor(scroller.scrollTop / height), items.length) - SPARE_ROWS);
    const to = Math.min(items.length, Math.ceil((scroller.scrollTop + scroller.clientHeight) / height) + SPARE_ROWS);
    for (const [place, row] of [...list.children].entries()) if (first + place < from || first + place >= to) row.remove();
    list.prepend(...rows(from, Math.min(first, to)));
    list.append(...rows(Math.max(end, from), to));
    [first, end] = [from, to];
    list.style.paddingTop = `${first * height}px`;
  }

  scroller.onscroll = fill;
  return {
    show(nextItems, nextToRow) {
      [items, toRow, first, end] = [nextItems, nextToRow, 0, 0];
      list.replaceChildren();
      Object.assign(list.style, { height: `${items.length * rowHeight()}px`, paddingTop: 0 });
      fill();
    },
    reveal(item) {
      const top = items.indexOf(item) * rowHeight();
      const [least, most] = [top + rowHeight() - scroller.clientHeight, top];
      const nearest = Math.min(most, Math.max(scroller.scrollTop, least));
      // A row from far away comes to the middle, where its neighbors show.
      if (top >= 0) scroller.scrollTop = Math.abs(nearest - scroller.scrollTop) > 2 * rowHeight() ? (least + most) / 2 : nearest;
      fill();
    },
  };
}
