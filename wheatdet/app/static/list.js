import { badge, button, fill, h, many, number } from "./dom.js";
import { clipped, ending, shortener } from "./names.js";

const ROW = 52; // pixels, as in the style sheet
const URGENCY = { review: 0, failed: 1, ok: 2, excluded: 4 };
const { compare } = new Intl.Collator(undefined, { numeric: true });

/** @param {Item} item */
const urgency = (item) => URGENCY[item.status] + (item.checked && item.status === "ok" ? 1 : 0);

/** @type {Record<string, (a: Item, b: Item) => number>} */
const COLUMNS = {
  Status: (a, b) => urgency(a) - urgency(b),
  Picture: (a, b) => compare(a.name, b.name),
  Plot: (a, b) => compare(a.plot, b.plot),
  Date: (a, b) => compare(a.date, b.date),
  Heads: (a, b) => (a.heads ?? -1) - (b.heads ?? -1),
  Model: (a, b) => (a.model_heads ?? -1) - (b.model_heads ?? -1),
  "Per m²": (a, b) => (a.density ?? -1) - (b.density ?? -1),
};

/** The keys are hashes, so their order is random but stays the same. @param {Item[]} items */
export const shuffled = (items) => items.toSorted((a, b) => (a.key < b.key ? -1 : 1));

/** Doubtful ones first, and otherwise at random, so that the checks are a fair sample. @param {Item[]} items */
export function ordered(items) {
  return shuffled(items).sort(COLUMNS.Status);
}

/** A video's frames are checked after it. @param {string[]} keys @param {Item[]} items */
export function withFrames(keys, items) {
  const frames = new Map(items.map((item) => [item.key, item.frames ?? []]));
  return keys.flatMap((key) => [key, ...(frames.get(key) ?? [])]);
}

/**
 * Only the rows in view exist, so ten thousand cost no more than ten.
 * @param {Item[]} items @param {Place} place @param {(key: string, order: Item[]) => void} open
 */
export function itemList(items, place, open) {
  const search = h("input", {
    type: "search",
    value: place.search,
    placeholder: "Find a picture or plot",
    ariaLabel: "Find",
  });
  const [titles, rows, count] = [
    h("div", "line titles"),
    h("div", "rows"),
    h("span", "quiet grow"),
  ];
  const scroller = h("div", "scroller", rows);
  /** @param {Item} item */
  const fileOf = (item) => item.name.slice(item.name.lastIndexOf("/") + 1);
  const [shortName, shortPlot] = [items.map(fileOf), items.map(({ plot }) => plot)].map(shortener);
  const hasPlots = items.some((item) => item.plot);
  let [{ column, way }, shown, drawnFrom] = [place, items, -1];

  function draw() {
    const first = Math.max(Math.floor(scroller.scrollTop / ROW / 5) * 5 - 5, 0);
    if (first === drawnFrom) return;
    drawnFrom = first;
    const lines = shown.slice(first, first + 25).map((item, index) => {
      const cells = [
        h("span", "", badge(item)),
        h(
          "span",
          { title: `${item.name}\n${item.note}` },
          clipped(shortName(fileOf(item), 30)),
          h("small", "", item.note),
        ),
        h(
          "span",
          { title: item.plot, className: "plot" },
          ending(shortPlot(item.plot, 28), 28) || (hasPlots && h("i", "doubt", "no plot")),
        ),
        [item.date, ...[item.heads, item.model_heads, item.density].map(number)].map((x) =>
          h("span", "", x),
        ),
      ];
      const line = button(cells, () => open(item.key, shown), "line");
      line.style.top = `${(first + index) * ROW}px`;
      return line;
    });
    fill(rows, lines.length ? lines : h("p", "empty", "Nothing fits that."));
  }

  function arrange() {
    Object.assign(place, { search: search.value, column, way });
    const wanted = search.value.toLowerCase();
    shown = items.filter((item) =>
      `${item.name} ${item.plot} ${item.date} ${item.note}`.toLowerCase().includes(wanted),
    );
    shown.sort((a, b) => way * COLUMNS[column](a, b));
    /** @param {string} name */
    const sortBy = (name) => {
      [column, way] = [name, name === column ? -way : 1];
      arrange();
    };
    fill(
      titles,
      Object.keys(COLUMNS).map((name) =>
        button([name, name === column && (way > 0 ? " ▴" : " ▾")], () => sortBy(name), "link"),
      ),
    );
    count.textContent = many(shown.length, "picture");
    rows.style.height = `${Math.max(shown.length, 1) * ROW}px`;
    [scroller.scrollTop, drawnFrom] = [0, -1];
    draw();
  }

  search.oninput = arrange;
  scroller.onscroll = () => {
    place.listTop = scroller.scrollTop;
    draw();
  };
  arrange();
  queueMicrotask(() => scroller.scrollTo(0, place.listTop)); // once it is on the page
  const hasDates = items.some((item) => item.date);
  return h(
    "section",
    `card list ${hasPlots || hasDates ? "" : "plotless"}`,
    h("div", "heading", h("h2", "", "Pictures"), count, search),
    titles,
    scroller,
  );
}
