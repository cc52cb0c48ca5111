// The field map's card: which map, which plot, and the ways to a doubtful one.
import { button, fill, h, number, sentence } from "./dom.js";
import { shortener } from "./names.js";
import { drawField } from "./plots.js";

const CHIPS = 10;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A plot that has no photo has nothing to look at. @param {Patch} patch */
const isDoubtful = ([, , , status, , key]) =>
  key !== null && (status === "review" || status === "failed");

/** @param {Overview} overview @param {Place} place @param {(key: string, order: string[]) => void} open */
export function fieldMap({ maps, unit, is_grid, items }, place, open) {
  const body = h("div", "");
  const menu = h(
    "select",
    { ariaLabel: "Date" },
    maps.map(({ title, plots }) => {
      const doubtful = plots.filter(isDoubtful).length;
      return h(
        "option",
        { value: title },
        title || "No date",
        doubtful > 0 && ` (${number(doubtful)} to look at)`,
      );
    }),
  );
  const known = maps.findIndex(({ title }) => title === place.map);
  menu.selectedIndex = known < 0 ? maps.length - 1 : known;

  function show() {
    const { title, plots } = maps[menu.selectedIndex];
    place.map = title;
    const doubtful = plots.filter(isDoubtful);
    const { picture, shapes, centres, legend } = drawField(plots, isDoubtful, is_grid, unit);
    const detail = h(
      "p",
      "quiet detail",
      "Click a plot to open it. Or use the arrow keys, N for the next to look at, and Enter.",
    );
    let at = plots.findIndex(([label]) => label === place.plot);
    const returning = at >= 0 && place.fromMap;
    at = at >= 0 ? at : Math.max(plots.findIndex(isDoubtful), 0);

    /** Going on from there leads through this map's doubtful plots first. @param {Patch} patch */
    function enter(patch) {
      if (!patch[5]) return;
      place.plot = patch[0];
      const byKey = new Map(items.map((item) => [item.key, item]));
      /** @param {Item | undefined} item */
      const visit = (item) => JSON.stringify([item?.plot, item?.date]);
      const ranks = new Map(
        [...new Set([...doubtful, ...plots])].map(([, , , , , key], rank) => [
          visit(byKey.get(key ?? "")),
          rank,
        ]),
      );
      const ranked = items.flatMap((item) =>
        ranks.has(visit(item)) ? [{ key: item.key, rank: ranks.get(visit(item)) ?? 0 }] : [],
      );
      open(
        patch[5],
        ranked.sort((a, b) => a.rank - b.rank).map(({ key }) => key),
      );
    }

    /** @param {number} index */
    function describe(index) {
      const [label, , value, status, note] = plots[index];
      fill(
        detail,
        h("b", "", label),
        `: ${status === "excluded" ? "left out" : number(value)}. ${sentence(note)}`,
      );
    }

    /** @param {Point} way */
    function neighbour([dx, dy]) {
      const costs = centres.map(([x, y]) => {
        const [ox, oy] = [x - centres[at][0], y - centres[at][1]];
        return ox * dx + oy * dy > 1
          ? ox * dx + oy * dy + 3 * Math.abs(ox * dy + oy * dx)
          : Infinity;
      });
      return costs.reduce((least, cost, index) => (cost < costs[least] ? index : least), at);
    }

    for (const [index, shape] of shapes.entries()) {
      shape.setAttribute("tabindex", index === at ? "0" : "-1");
      shape.onclick = () => enter(plots[index]);
      shape.onpointerenter = () => describe(index);
      shape.onfocus = () => {
        shapes[at].setAttribute("tabindex", "-1");
        shape.setAttribute("tabindex", "0");
        at = index;
        describe(index);
      };
    }
    const field = h("div", "map", picture);
    field.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key in ARROWS) shapes[neighbour(ARROWS[event.key])].focus();
      else if (event.key === "Enter" || event.key === " ") enter(plots[at]);
      else if (event.key.toLowerCase() === "n") {
        const next = plots.findIndex((patch, index) => index > at && isDoubtful(patch));
        shapes[next >= 0 ? next : plots.findIndex(isDoubtful)]?.focus();
      } else return;
      event.preventDefault();
    };
    const short = shortener(plots.map(([label]) => label));
    const chips = doubtful.slice(0, CHIPS).map((patch) =>
      Object.assign(
        button(short(patch[0], 12), () => enter(patch), "chip"),
        { title: `${patch[0]}: ${patch[4]}` },
      ),
    );
    fill(
      body,
      doubtful.length > 0 &&
        h(
          "div",
          "actions chips",
          h("b", "", "To look at:"),
          chips,
          doubtful.length > CHIPS && `and ${number(doubtful.length - CHIPS)} more`,
        ),
      field,
      detail,
      legend,
    );
    if (!returning) return;
    // Once it is on the page. The map scrolls to the plot, and the page keeps its place.
    queueMicrotask(() => {
      const top = scrollY;
      shapes[at].focus();
      scrollTo(0, top);
    });
  }

  menu.onchange = () => {
    place.fromMap = false;
    show();
  };
  show();
  const which = maps.length > 1 ? menu : h("span", "quiet", maps[0].title);
  return h("section", "card", h("div", "heading", h("h2", "grow", "Field map"), which), body);
}
