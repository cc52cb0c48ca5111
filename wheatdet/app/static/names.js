// Long names mostly differ only after a beginning that they all share.
import { h } from "./dom.js";

const ENDING = 12; // letters

/** Gives a name that is too long for its room without that beginning. @param {string[]} names */
export function shortener(names) {
  const sorted = names.filter(Boolean).sort();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  const shared = first.split("").findIndex((letter, index) => letter !== last[index]);
  const start = first.slice(0, Math.max(shared, 0)).replace(/[\p{L}\d]*$/u, "").length;
  /** @param {string} name @param {number} room in letters */
  return (name, room) => (name.length > room ? name.slice(start) : name);
}

/** @param {string} name @param {number} room in letters */
export function ending(name, room) {
  return name.length > room ? `…${name.slice(1 - Math.max(room, 2))}` : name;
}

/** It loses its middle if it must. @param {string} name */
export function clipped(name) {
  const at = Math.max(name.length - ENDING, 0);
  return h("span", "clipped", h("span", "", name.slice(0, at)), h("span", "", name.slice(at)));
}
