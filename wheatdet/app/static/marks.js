// The marks differ in shape and lightness as well as in hue.
const [MODEL, BY_HAND, FAINT, OUTSIDE, FRAME, CROP] = [
  "#00e5ff",
  "#ffe600",
  "#ffffff",
  "#b0b0b0",
  "#ff9d00",
  "#b6ff5c",
];
export const HANDLE = 9; // pixels of the screen

/** @param {Box} box @returns {Point} */
export const centre = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];

/** @param {Box} box @returns {Point[]} */
export const cornersOf = ([x1, y1, x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];

/** @param {Point[]} outline a convex one @param {Point} point */
export function within(outline, [x, y]) {
  const sides = outline.map(([ax, ay], index) => {
    const [bx, by] = outline[(index + 1) % outline.length];
    return (bx - ax) * (y - ay) - (by - ay) * (x - ax);
  });
  return sides.every((side) => side >= 0) || sides.every((side) => side <= 0);
}

/** Of the boxes that hold a point, the one whose centre is nearest; or -1. @param {Box[]} boxes @param {Point} point */
export function boxAt(boxes, [x, y]) {
  let [best, least] = [-1, Infinity];
  for (const [index, box] of boxes.entries()) {
    const [cx, cy] = centre(box);
    const distance = Math.hypot(x - cx, y - cy);
    if (x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3] && distance < least)
      [best, least] = [index, distance];
  }
  return best;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {View} view
 * @param {(point: Point) => Point} toScreen
 * @param {{faint: boolean, active: Box | undefined, adjusting: boolean, placed: Point[] | null, placedAs: string | null}} state
 */
export function drawMarks(pen, view, toScreen, { faint, active, adjusting, placed, placedAs }) {
  const { clientWidth, clientHeight } = pen.canvas;
  /** @param {string} colour @param {number} width @param {number[]} dash */
  function stroke(colour, width, dash = []) {
    pen.setLineDash(dash);
    Object.assign(pen, { strokeStyle: "#000a", lineWidth: width + 1.5 });
    pen.stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.stroke();
  }
  /** @param {Box[]} boxes */
  function trace(boxes, crossed = false) {
    pen.beginPath();
    for (const box of boxes) {
      const [[x1, y1], [x2, y2]] = [toScreen([box[0], box[1]]), toScreen([box[2], box[3]])];
      if (x2 < 0 || y2 < 0 || x1 > clientWidth || y1 > clientHeight) continue;
      pen.rect(x1, y1, x2 - x1, y2 - y1);
      if (!crossed) continue;
      const [x, y] = centre([x1, y1, x2, y2]);
      pen.rect(x - 5, y, 10, 0);
      pen.rect(x, y - 5, 0, 10);
    }
  }
  /** @param {Point[]} points @param {string} colour */
  function handles(points, colour) {
    for (const [x, y] of points.map(toScreen)) {
      pen.beginPath();
      pen.arc(x, y, HANDLE - 2, 0, 2 * Math.PI);
      pen.fillStyle = colour;
      pen.fill();
      stroke("#fff", 1.5);
    }
  }

  /** @param {Point[][]} outlines */
  function outline(outlines, isClosed = true) {
    pen.beginPath();
    for (const points of outlines) {
      for (const [index, point] of points.entries())
        pen[index ? "lineTo" : "moveTo"](...toScreen(point));
      if (isClosed) pen.closePath();
    }
  }

  if (view.part) {
    outline([cornersOf([0, 0, ...view.size]), ...view.part.outlines]);
    pen.fillStyle = "#0007";
    pen.fill("evenodd");
    outline(view.part.outlines);
    stroke("#fff", 2, [12, 6]);
  }

  const bound = view.item.density === null ? null : view.frame;
  const counts = view.heads
    .map(centre)
    .map(
      (point) =>
        (!bound || within(bound, point)) &&
        (!view.crop.length || view.crop.some((area) => within(area, point))),
    );
  const width = toScreen([view.side, 0])[0] - toScreen([0, 0])[0] > 22 ? 2 : 1;
  trace(faint ? view.faint : []);
  stroke(FAINT, width, [5, 4]);
  trace(view.heads.filter((_, index) => !counts[index]));
  stroke(OUTSIDE, 1.25, [2, 3]);
  // With classes, the colour tells the class, and only the cross a head that was added.
  const colours = view.heads.map((_, index) => {
    const own = view.classes.find(({ name }) => name === view.class_of[index]);
    return own?.colour ?? (view.by_hand[index] ? BY_HAND : MODEL);
  });
  for (const colour of new Set(colours))
    for (const crossed of [false, true]) {
      /** @param {Box} _ @param {number} i */
      const isOwn = (_, i) => counts[i] && colours[i] === colour && view.by_hand[i] === crossed;
      trace(view.heads.filter(isOwn), crossed);
      stroke(colour, width);
    }
  trace(active ? [active] : []);
  stroke(active && view.classes.length ? colours[view.heads.indexOf(active)] : "#fff", 3.5);
  if (active && adjusting) handles(cornersOf(active), MODEL);

  outline(view.crop);
  stroke(CROP, 3);
  handles(view.crop.flat(), CROP);
  const frame = placed && placedAs === "frame" ? [] : (view.frame ?? view.outline ?? []);
  outline([frame]);
  stroke(FRAME, 3, bound || view.outline ? [] : [10, 6]);
  if (!view.outline) handles(frame, FRAME);
  outline([placed ?? []], false);
  stroke(placedAs === "crop" ? CROP : FRAME, 3);
  handles(placed ?? [], placedAs === "crop" ? CROP : FRAME);
}
