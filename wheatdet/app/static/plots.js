// Drawing a field's plots, each large enough for its label. A large field scrolls.
import { h, number, svg } from "./dom.js";
import { ending, shortener } from "./names.js";

// Light to dark, so that it reads without colour too.
const RAMP = ["#f7f4c8", "#a8d58a", "#3f9b6b", "#1d5f6e", "#1b2a55"];
const [HEIGHT, NARROWEST, LOWEST, LETTER] = [400, 44, 30, 6.4]; // pixels

/** @param {number} share */
function shade(share) {
  const step = Math.min(Math.floor(share * 4), 3);
  return `color-mix(in srgb, ${RAMP[step]}, ${RAMP[step + 1]} ${((share * 4 - step) * 100).toFixed()}%)`;
}

/** @type {(values: number[]) => Point} */
const range = (values) =>
  values.reduce(
    ([a, b], x) => [Math.min(a, x), Math.max(b, x)],
    /** @type {Point} */ ([Infinity, -Infinity]),
  );

/** The range of x, and of y. @param {number[]} outline */
const bounds = (outline) =>
  [0, 1].map((axis) => range(outline.filter((_, index) => index % 2 === axis)));

/** Pixels for a unit across, and down. A grid's cells may be stretched. @param {Patch[]} plots @param {number[]} extent @param {boolean} isGrid */
function zoomFor(plots, [across, down], isGrid) {
  const width = Math.min(innerWidth, 1240) - 100;
  if (isGrid)
    return [
      Math.min(Math.max(width / across, NARROWEST), 150),
      Math.min(Math.max(HEIGHT / down, LOWEST), 64),
    ];
  const sides = plots.map(([, outline]) => Math.min(...bounds(outline).map(([a, b]) => b - a)));
  const usual = sides.sort((a, b) => a - b)[sides.length >> 1];
  const zoom = Math.max(Math.min(width / across, HEIGHT / down), LOWEST / usual);
  return [zoom, zoom];
}

/** @param {Patch[]} plots @param {(patch: Patch) => boolean} isDoubtful @param {boolean} isGrid @param {string} unit */
export function drawField(plots, isDoubtful, isGrid, unit) {
  const edges = bounds(plots.flatMap(([, outline]) => outline));
  const extent = edges.map(([a, b]) => b - a);
  const zoom = zoomFor(plots, extent, isGrid);
  const [low, high] = range(plots.flatMap(([, , value]) => value ?? []));
  const short = shortener(plots.map(([label]) => label));
  /** @type {Point[]} */
  const centres = [];
  /** @type {SVGElement[]} */
  const rings = [];

  const shapes = plots.map((patch) => {
    const [label, outline, value, status, , key] = patch;
    const points = outline.map((x, index) => (x - edges[index % 2][0]) * zoom[index % 2]);
    const share = value === null ? 0 : (value - low) / (high - low || 1);
    const [[left, right], [top, bottom]] = bounds(points);
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    centres.push([x, y]);
    const isUpright = right - left < NARROWEST && bottom - top > 1.5 * (right - left);
    const room = Math.floor((isUpright ? bottom - top : right - left) / LETTER);
    const text = {
      x,
      y,
      fill: share > 0.45 ? "#fff" : "#1c2620",
      transform: `rotate(${isUpright ? -90 : 0} ${x} ${y})`,
    };
    const doubt = isDoubtful(patch);
    if (doubt)
      rings.push(
        ...["halo", "ring"].map((name) =>
          svg("polygon", { points: points.join(" "), class: name }),
        ),
      );
    const figure = status === "excluded" ? "out" : number(value);
    return svg(
      "g",
      {
        class: key ? "opens" : "",
        role: "button",
        "aria-label": `${label}: ${figure}${doubt ? ", to look at" : ""}`,
      },
      svg("polygon", { points: points.join(" "), fill: value === null ? "#e4e6e1" : shade(share) }),
      svg("text", { ...text, dy: -2, class: "label" }, ending(short(label, room), room)),
      svg("text", { ...text, dy: 11 }, doubt && "! ", figure),
    );
  });
  const [width, height] = extent.map((side, axis) => side * zoom[axis] + 10);
  const ramp = h("span", "ramp");
  ramp.style.background = `linear-gradient(to right, ${RAMP})`;
  const frame = {
    viewBox: `-5 -5 ${width} ${height}`,
    width,
    height,
    role: "group",
    "aria-label": "Field map",
  };
  const legend = h(
    "p",
    "quiet legend",
    low <= high && [`${unit}: ${number(low)}`, ramp, number(high)],
    h("span", "key review"),
    "to look at",
    h("span", "key"),
    "no figure",
  );
  return { picture: svg("svg", frame, shapes, rings), shapes, centres, legend };
}
