import { announce, get, post } from "./api.js";
import { inform, many, toast } from "./dom.js";

/** @type {Record<string, string>} */
const DEEDS = {
  add: "adding a head",
  remove: "removing or moving a box",
  class: "changing a head’s class",
  corner: "placing the frame",
  crop: "marking the crop",
  uncrop: "clearing the crop’s marks",
  plot: "changing the plot",
  date: "changing the date",
  check: "checking it",
  uncheck: "taking the check back",
  exclude: "leaving it out",
  include: "taking it back in",
  distinct: "calling it another photo",
};

/** The checking screen's requests. They go one after another, so edits keep their order. */
export class Session {
  #queue = Promise.resolve();
  #waiting = 0;
  #moving = 0;
  /** Edits that were made since `shown` was drawn. */
  #sent = 0;
  #refused = false;
  #held = false;

  /** @param {string} id @param {string[]} keys in their order @param {View} view @param {() => void} draw */
  constructor(id, keys, view, draw) {
    this.id = id;
    this.keys = keys;
    this.draw = draw;
    /** The server's last word. */
    this.latest = view;
    /** What the person is looking at. */
    this.shown = view;
  }

  address(key = this.latest.item.key) {
    return `results/${this.id}/pictures/${key}`;
  }

  /** False while the screen is about to show something else. */
  get isSettled() {
    return !this.#moving && !this.#refused && this.latest.item.key === this.shown.item.key;
  }

  /** Nothing is redrawn between a press and its click, or the click would meet something else. @param {boolean} held */
  hold(held) {
    this.#held = held;
    this.#show();
  }

  /** @param {Change} change */
  edit(change) {
    if (!this.isSettled) return;
    const [boxes, edits] = this.shown.version;
    const values = { ...change, version: [boxes, edits + this.#sent++] };
    const address = this.address(this.shown.item.key);
    this.#enqueue(() => post(address, values).then(announce));
  }

  /** @param {number} step */
  go(step) {
    this.#enqueue(async () => {
      const next = this.keys[this.keys.indexOf(this.latest.item.key) + step];
      if (next) return get(this.address(next));
      inform(`That was the ${step > 0 ? "last" : "first"} picture.`);
      return { ...this.latest };
    }, true);
  }

  /** @param {string} key */
  open(key) {
    this.#enqueue(() => {
      this.#admit(key);
      return get(this.address(key));
    }, true);
  }

  /** It may not be in the list that the person came from. @param {string} key */
  #admit(key) {
    if (!this.keys.includes(key)) this.keys.splice(this.keys.indexOf(this.latest.item.key), 0, key);
  }

  /** @param {"undo" | "redo"} way */
  reverse(way) {
    this.#enqueue(async () => {
      const number = this.latest.history[way];
      if (number === null) {
        inform(`There is nothing to ${way}.`);
        return this.latest;
      }
      /** @type {View & {reversed: string}} */
      const view = await post(`results/${this.id}/reverse`, { number }).then(announce);
      this.#admit(view.item.key);
      inform(`${way === "undo" ? "Undone" : "Done again"}: ${DEEDS[view.reversed]}.`);
      return view;
    }, true);
  }

  catchUp() {
    this.#enqueue(async () => {
      /** @type {View} */
      const view = await get(this.address());
      if (String(view.version) !== String(this.latest.version))
        inform("This picture was changed in another window.");
      return view;
    });
  }

  /** Show the picture's new heads, if it has been counted again by now. */
  async lookForCount() {
    const asked = this.latest;
    if (!asked.awaits_count || asked.problem) return;
    /** @type {View} */
    const view = await get(this.address()).catch(() => asked);
    if (view.awaits_count || this.#waiting || this.latest !== asked) return;
    inform("This picture has been counted again.");
    this.#enqueue(async () => view);
  }

  /** @param {() => Promise<View>} request @param {boolean} moves to another picture */
  #enqueue(request, moves = false) {
    this.#waiting += 1;
    this.#moving += Number(moves);
    this.#queue = this.#queue.then(async () => {
      try {
        // What follows a refused edit was meant for a picture that never came to be.
        if (!this.#refused) this.latest = await request();
      } catch (error) {
        this.#refused = true;
        const later = this.#waiting - 1;
        const lost = later ? ` The ${many(later, "step")} after it did not happen either.` : "";
        toast(/** @type {Error} */ (error).message + lost);
        this.latest = await get(this.address()).catch(() => this.latest);
      }
      this.#waiting -= 1;
      this.#moving -= Number(moves);
      this.#show();
    });
  }

  #show() {
    if (this.#waiting || this.#held || (this.shown === this.latest && !this.#refused)) return;
    [this.shown, this.#sent, this.#refused] = [this.latest, 0, false];
    this.draw();
  }
}
