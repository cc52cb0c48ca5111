import { h } from "./dom.js";
import { boxAt, centre, cornersOf, drawMarks, HANDLE } from "./marks.js";

const TILE = 512;
const DOUBLE_CLICK = 300; // milliseconds

/** The halvings at which a picture is about the size of a screen. @param {Point} size */
const coarsest = (size) => Math.min(Math.max(Math.ceil(Math.log2(Math.max(...size) / 1024)), 0), 9);

/** The corners that can be dragged. @param {View} view */
const handlesOf = (view) => [...view.crop.flat(), ...(view.frame ?? [])];

/** Ask for a picture's first tiles before it is shown. @param {string} address @param {View} view */
export function preload(address, view) {
  const halvings = coarsest(view.size);
  for (let y = 0; y * TILE * 2 ** halvings < view.size[1]; y++)
    for (let x = 0; x * TILE * 2 ** halvings < view.size[0]; x++)
      new Image().src = `${address}/${halvings}/${x}/${y}`;
}

/** A picture to zoom in, with its marks. Clicks and drags on them become changes. */
export class Viewer {
  /** @type {View | null} */
  view = null;
  /** Corners, while they are being clicked. @type {Point[] | null} */
  placed = null;
  /** What they are of. @type {"frame" | "crop" | null} */
  placedAs = null;
  /** @type {{box: Box, corner: number, from: Point, index: number} | {corner: number} | null} */
  drag = null;
  moved = false;
  /** Whether the last press may become an edit. */
  meant = false;
  lastClick = { time: -Infinity, x: 0, y: 0 };
  /** On the screen, while it is over the picture. @type {{x: number, y: number} | null} */
  pointer = null;
  address = "";
  active = -1;
  modes = { faint: false, hidden: false, adjusting: false };
  canvas = h("canvas", "marks");

  /** @param {HTMLElement} element @param {(change: Change) => void} change @param {() => boolean} isSettled */
  constructor(element, change, isSettled) {
    this.element = element;
    this.change = change;
    this.isSettled = isSettled;
    const gestures = { clickToZoom: false, dblClickToZoom: false, flickEnabled: false };
    this.zoomer = OpenSeadragon({
      element,
      drawer: "canvas",
      showNavigationControl: false,
      animationTime: 0.25,
      maxZoomPixelRatio: 6,
      zoomPerScroll: 1.35,
      clickTimeThreshold: 600,
      gestureSettingsMouse: gestures,
      gestureSettingsTouch: gestures,
      gestureSettingsPen: gestures,
    });
    element.append(this.canvas);
    // Or a smaller stage would cut the picture's edges off, and heads with them.
    this.zoomer.addHandler("after-resize", () =>
      queueMicrotask(() => this.zoomer.viewport.goHome(true)),
    );
    this.zoomer.addHandler("update-viewport", () => this.draw());
    this.zoomer.addHandler("tile-loaded", ({ tile }) => {
      if (tile.getUrl().startsWith(this.address)) element.dataset.shown = this.view?.item.key;
    });
    // A press that leaves a field only saves that field.
    const pressed = () => {
      const field = document.activeElement;
      this.meant = this.isReady && !(field instanceof HTMLInputElement);
      if (field instanceof HTMLInputElement) field.blur();
    };
    element.addEventListener("pointerdown", pressed, { capture: true });
    this.zoomer.addHandler("canvas-key", (event) =>
      Object.assign(event, { preventDefaultAction: true }),
    );
    this.zoomer.addHandler("canvas-click", ({ quick, position, shift }) => {
      const [{ time, x, y }, now] = [this.lastClick, performance.now()];
      const isEcho = now - time < DOUBLE_CLICK && Math.hypot(position.x - x, position.y - y) < 4;
      if (!quick || isEcho) return;
      this.lastClick = { time: now, x: position.x, y: position.y };
      if (this.meant && this.isReady) this.click(this.toPicture(position), shift);
    });
    this.zoomer.addHandler("canvas-press", (event) => this.press(this.toPicture(event.position)));
    this.zoomer.addHandler("canvas-release", () => this.release());
    this.zoomer.addHandler("canvas-drag", (event) => {
      event.preventDefaultAction = this.drag !== null;
      this.move(this.toPicture(event.position));
    });
    element.onpointermove = (event) => {
      const { left, top } = element.getBoundingClientRect();
      this.pointer = { x: event.clientX - left, y: event.clientY - top };
      if (!event.buttons) this.hover(this.toPicture(this.pointer));
    };
    element.onpointerleave = () => {
      this.pointer = null;
    };
  }

  /** Whether the person sees the picture that an edit would go to. */
  get isReady() {
    return this.isSettled() && !!this.view && this.element.dataset.shown === this.view.item.key;
  }

  /** @param {string} address of its tiles @param {View} view */
  show(address, view) {
    const isNew = view.item.key !== this.view?.item.key;
    this.view = view.problem ? null : view;
    this.address = address;
    if (isNew) {
      [this.placed, this.active] = [null, -1];
      delete this.element.dataset.shown;
    }
    if (view.problem) this.zoomer.close();
    else if (isNew) {
      const [width, height] = view.size;
      const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
      /** @type {(level: number, x: number, y: number) => string} */
      const getTileUrl = (level, x, y) => `${address}/${maxLevel - level}/${x}/${y}`;
      const tileSource = {
        width,
        height,
        tileSize: TILE,
        maxLevel,
        minLevel: maxLevel - coarsest(view.size),
        getTileUrl,
      };
      this.zoomer.open({ tileSource });
    }
    this.draw();
  }

  /** The screen's pixels for one of the picture's, and where the picture's corner is. */
  get placing() {
    const { x, y } = this.zoomer.viewport.pixelFromPoint(new OpenSeadragon.Point(0, 0), true);
    const right = this.zoomer.viewport.pixelFromPoint(new OpenSeadragon.Point(1, 0), true).x;
    return { zoom: (right - x) / (this.view?.size[0] ?? 1), x, y };
  }

  /** @param {{x: number, y: number}} position @returns {Point} */
  toPicture(position) {
    const { zoom, x, y } = this.placing;
    return [(position.x - x) / zoom, (position.y - y) / zoom];
  }

  draw() {
    const [{ clientWidth, clientHeight }, { zoom, x, y }] = [this.element, this.placing];
    Object.assign(this.canvas, {
      width: clientWidth * devicePixelRatio,
      height: clientHeight * devicePixelRatio,
    });
    const pen = this.canvas.getContext("2d");
    if (!pen || !this.view || this.modes.hidden) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const state = {
      ...this.modes,
      active: this.view.heads[this.active],
      placed: this.placed,
      placedAs: this.placedAs,
    };
    drawMarks(pen, this.view, ([px, py]) => [x + px * zoom, y + py * zoom], state);
  }

  /** @param {Point[]} points @param {Point} point */
  handleAt(points, [x, y]) {
    return points.findIndex(
      ([px, py]) => Math.hypot(px - x, py - y) * this.placing.zoom < 1.6 * HANDLE,
    );
  }

  /** @param {Point} point */
  hover(point) {
    if (!this.view || this.placed) return;
    const held = this.view.heads[this.active];
    if (held && this.modes.adjusting && this.handleAt(cornersOf(held), point) >= 0) return;
    const before = this.active;
    this.active = boxAt(this.view.heads, point);
    if (this.active !== before) this.draw();
  }

  /** @param {Point} point @param {boolean} alwaysAdd even on a head that has a box */
  click(point, alwaysAdd) {
    const { view, modes } = this;
    if (!view || modes.hidden) return;
    if (this.placed) {
      if (this.placed.push(point) === 4) {
        if (this.placedAs === "crop")
          this.change({ action: "crop", to: [...view.crop, this.placed].flat(2) });
        else this.change({ action: "frame", to: this.placed.flat() });
        this.placed = null;
      }
      return this.draw();
    }
    const outside = point.some((value, axis) => value < 0 || value > view.size[axis]);
    if (outside || modes.adjusting || this.handleAt(handlesOf(view), point) >= 0) return;
    const [head, faint] = [
      alwaysAdd ? -1 : boxAt(view.heads, point),
      modes.faint ? boxAt(view.faint, point) : -1,
    ];
    /** @param {Box} box */
    const distance = (box) => Math.hypot(...centre(box).map((value, axis) => value - point[axis]));
    if (head >= 0 && (faint < 0 || distance(view.heads[head]) <= distance(view.faint[faint]))) {
      view.by_hand.splice(head, 1);
      view.class_of.splice(head, 1);
      this.change({ action: "remove", box: view.heads.splice(head, 1)[0] });
    } else {
      const [[x, y], half] = [point, view.side / 2];
      // A faint candidate that is centred here fits the head better than a square would.
      const near = view.faint[faint] ?? view.faint.find((box) => distance(box) < half / 2);
      const box = near ?? [x - half, y - half, x + half, y + half];
      view.heads.push(box);
      view.by_hand.push(true);
      this.change({ action: "add", box });
    }
    this.active = -1;
    this.draw();
  }

  /** Give the head under the pointer a class: the one at this place, or else its next. @param {number} [place] */
  classify(place) {
    const { view, pointer } = this;
    if (!view?.classes.length || !pointer || !this.isReady || this.modes.hidden) return;
    const head = boxAt(view.heads, this.toPicture(pointer));
    const now = view.classes.findIndex(({ name }) => name === view.class_of[head]);
    const chosen = view.classes[place ?? (now + 1) % view.classes.length];
    if (head < 0 || !chosen || chosen.name === view.class_of[head]) return;
    view.class_of[head] = chosen.name;
    this.change({ action: "class", box: view.heads[head], class_name: chosen.name });
    this.draw();
  }

  /** @param {Point} point */
  press(point) {
    if (!this.view || !this.meant || this.modes.hidden || this.placed) return;
    const corner = this.handleAt(handlesOf(this.view), point);
    if (corner >= 0) this.drag = { corner };
    else if (this.modes.adjusting) {
      this.hover(point);
      const box = this.view.heads[this.active];
      this.drag = box
        ? { box, corner: this.handleAt(cornersOf(box), point), from: point, index: this.active }
        : null;
    }
    this.moved = false;
  }

  /** @param {Point} point */
  move([x, y]) {
    const { drag, view } = this;
    if (!drag || !view) return;
    this.moved = true;
    if (!("box" in drag)) handlesOf(view)[drag.corner].splice(0, 2, x, y);
    else if (drag.corner >= 0) {
      const [ox, oy] = cornersOf(drag.box)[(drag.corner + 2) % 4];
      view.heads[drag.index] = [Math.min(x, ox), Math.min(y, oy), Math.max(x, ox), Math.max(y, oy)];
    } else
      view.heads[drag.index] = /** @type {Box} */ (
        drag.box.map((value, i) => value + [x, y][i % 2] - drag.from[i % 2])
      );
    this.draw();
  }

  release() {
    const { drag, view } = this;
    this.drag = null;
    if (!drag || !view || !this.moved) return;
    if ("box" in drag) this.change({ action: "move", box: drag.box, to: view.heads[drag.index] });
    else if (drag.corner < 4 * view.crop.length)
      this.change({ action: "crop", to: view.crop.flat(2) });
    else this.change({ action: "frame", to: view.frame?.flat() });
  }
}
