import { fill, h, number } from "./dom.js";

// Light to dark, so that it reads without colour too.
const RAMP = ["#f7f4c8", "#a8d58a", "#3f9b6b", "#1d5f6e", "#1b2a55"];
const [WIDTH, HEIGHT, ROOM_FOR_TEXT] = [800, 340, 56];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {import("./dom.js").Child[]} children */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, children);
}

/** @param {number} share */
function shade(share) {
  const step = Math.min(Math.floor(share * 4), 3);
  return `color-mix(in srgb, ${RAMP[step]}, ${RAMP[step + 1]} ${((share * 4 - step) * 100).toFixed()}%)`;
}

/** @param {Overview} overview @param {(key: string) => void} open */
export function fieldMap({ maps, unit }, open) {
  const place = h("div", "map");
  const menu = h(
    "select",
    { ariaLabel: "Date" },
    maps.map((map) => h("option", "", map.title)),
  );
  menu.onchange = () => fill(place, drawing(maps[menu.selectedIndex].plots, unit, open));
  fill(place, drawing(maps[0].plots, unit, open));
  const which = maps.length > 1 ? menu : h("span", "quiet", maps[0].title);
  return h("section", "card", h("div", "heading", h("h2", "grow", "Field map"), which), place);
}

/** @param {Patch[]} plots @param {string} unit @param {(key: string) => void} open */
function drawing(plots, unit, open) {
  /** @type {(values: number[]) => Point} */
  const range = (values) =>
    values.reduce(
      ([a, b], x) => [Math.min(a, x), Math.max(b, x)],
      /** @type {Point} */ ([Infinity, -Infinity]),
    );
  /** @type {(outline: number[], axis: number) => number[]} */
  const along = (outline, axis) => outline.filter((_, index) => index % 2 === axis);
  const [xs, ys] = [0, 1].map((axis) =>
    range(plots.flatMap(([, outline]) => along(outline, axis))),
  );
  const zoom = Math.min(WIDTH / (xs[1] - xs[0]), HEIGHT / (ys[1] - ys[0]));
  const [low, high] = range(plots.flatMap(([, , value]) => value ?? []));

  const shapes = plots
    .toSorted((a, b) => Number(a[3] === "review") - Number(b[3] === "review"))
    .map(([label, outline, value, status, note, key]) => {
      const points = outline.map((x, index) => (x - (index % 2 ? ys : xs)[0]) * zoom);
      const share = value === null ? 0 : (value - low) / (high - low || 1);
      const [[left, right], [top, bottom]] = [0, 1].map((axis) => range(along(points, axis)));
      const middle = {
        x: (left + right) / 2,
        y: (top + bottom) / 2,
        fill: share > 0.45 ? "#fff" : "#1c2620",
      };
      const shape = svg(
        "g",
        { class: `${status} ${key ? "opens" : ""}` },
        svg("title", {}, `${label}: ${number(value)}${note && `\n${note}`}`),
        svg("polygon", {
          points: points.join(" "),
          fill: value === null ? "#e4e6e1" : shade(share),
        }),
        Math.min(right - left, bottom - top) > ROOM_FOR_TEXT && [
          svg(
            "text",
            { ...middle, dy: -8, class: "label" },
            label.length * 7 > right - left ? `…${label.slice(-6)}` : label,
          ),
          svg("text", { ...middle, dy: 14 }, `${status === "review" ? "! " : ""}${number(value)}`),
        ],
      );
      if (key) shape.addEventListener("click", () => open(key));
      return shape;
    });
  const [width, height] = [xs, ys].map(([a, b]) => (b - a) * zoom + 6);
  const ramp = h("span", "ramp");
  ramp.style.background = `linear-gradient(to right, ${RAMP})`;
  return [
    svg(
      "svg",
      { viewBox: `-3 -3 ${width} ${height}`, width, role: "img", "aria-label": "Field map" },
      shapes,
    ),
    h(
      "p",
      "quiet legend",
      low <= high && [`${unit}: ${number(low)}`, ramp, number(high)],
      h("span", "key review"),
      "to look at",
      h("span", "key"),
      "no figure",
    ),
  ];
}
