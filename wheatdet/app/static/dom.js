// Everything reaches the page as a text node, so no name can become markup.

/** @typedef {Node | string | number | null | undefined | false | Child[]} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean> | string} properties or its classes
 * @param {Child[]} children
 */
export function h(tag, properties, ...children) {
  const own = typeof properties === "string" ? { className: properties } : properties;
  const element = document.createElement(tag);
  Object.assign(element, own);
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodes(children));
  return parent;
}

/** @type {(child: Child) => (Node | string)[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false) return [];
  return [child instanceof Node ? child : String(child)];
}

/**
 * It is disabled while its action runs, and a failure is shown.
 * @param {Child} label
 * @param {() => unknown} action
 */
export function button(label, action, className = "") {
  const element = h("button", { type: "button", className }, label);
  element.onclick = async (event) => {
    // The second half of a double click may meet another photo, or another screen.
    const isEcho = event.detail > 1 && !element.classList.contains("repeats");
    if (isEcho || element.classList.contains("busy")) return;
    element.classList.add("busy");
    try {
      await action();
    } catch (error) {
      toast(error);
    }
    element.classList.remove("busy");
  };
  return element;
}

let toastTimer = 0;

/** @param {unknown} message */
export function toast(message, className = "") {
  const element = /** @type {HTMLElement} */ (document.getElementById("toast"));
  element.textContent = message instanceof Error ? message.message : String(message);
  Object.assign(element, { hidden: false, className });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.toggleAttribute("hidden", true), className ? 3500 : 9000);
}

/** @param {string} message that is no failure */
export function inform(message) {
  toast(message, "news");
}

/** @param {string} note */
export function sentence(note) {
  const capital = note.replace(/^\p{L}+(?= )/u, (word) => word[0].toUpperCase() + word.slice(1));
  return note && `${capital}${note.endsWith(".") ? "" : "."}`;
}

/** @param {Child[]} links */
export function setTrail(...links) {
  fill(/** @type {HTMLElement} */ (document.getElementById("trail")), links);
}

const WHOLE = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });

/** @param {number | null | undefined} value */
export function number(value) {
  return value === null || value === undefined ? "–" : WHOLE.format(value);
}

/** @param {number} count @param {string} noun */
export function many(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 50) return "less than a minute";
  const minutes = Math.round(seconds / 60);
  return minutes < 100
    ? `about ${many(minutes, "minute")}`
    : `about ${(minutes / 60).toFixed(1)} hours`;
}

/** A sign as well as a colour. @param {Figures} item */
export function badge(item) {
  const state = item.status === "ok" && item.checked ? "checked" : item.status;
  const words = {
    ok: "OK",
    checked: "✓ Checked",
    review: "! Look",
    failed: "× Failed",
    excluded: "Left out",
  };
  return h("span", `badge ${state}`, words[state]);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, children);
}
