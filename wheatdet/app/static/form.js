import { post, Refusal } from "./api.js";
import { choose } from "./chooser.js";
import { button, fill, h } from "./dom.js";

/** A form's values, its inputs, and its preview, which holds only for the values that it was made with. */
export class FormState {
  /** @type {Partial<Record<Field, HTMLInputElement>>} */
  #inputs = {};
  /** @type {Record<string, HTMLElement>} */
  #errors = {};
  #edits = 0;
  /** The fields that the user has set, which no suggestion replaces. @type {Set<string>} */
  own = new Set();
  /** @type {(() => unknown)[]} */
  listeners = [];
  outcome = h("div", "");

  /** @param {Form} values @param {string} address of its preview @param {(preview: Preview) => Node} card */
  constructor(values, address, card) {
    this.values = values;
    this.address = address;
    this.card = card;
  }

  /** @param {Form} values */
  suggest(values) {
    const own = Object.entries(values).filter(([name]) => !this.own.has(name));
    if (own.some(([name, value]) => this.values[/** @type {Field} */ (name)] !== value))
      this.#take(Object.fromEntries(own));
  }

  /** @param {Form} values */
  set(values) {
    for (const name of Object.keys(values)) this.own.add(name);
    // A plot that was given to a photo is of one layout.
    this.#take(
      "plots" in values || "plot_id" in values || "site_column" in values
        ? { ...values, moves: {} }
        : values,
    );
  }

  /** @param {Form} values */
  #take(values) {
    Object.assign(this.values, values);
    for (const [name, input] of Object.entries(this.#inputs)) {
      const value = this.values[/** @type {Field} */ (name)] ?? "";
      if (input.value !== value) input.value = value;
    }
    this.#edits += 1;
    fill(this.outcome);
    for (const listener of this.listeners) listener();
  }

  /** @param {Field} name @param {string} label */
  input(name, label, placeholder = "") {
    const value = this.values[name] ?? "";
    const element = h("input", { name, ariaLabel: label, placeholder, value, spellcheck: false });
    element.oninput = () => this.set({ [name]: element.value });
    this.#inputs[name] = element;
    return element;
  }

  /** Where a refusal that is about this field shows. @param {string} name */
  error(name) {
    this.#errors[name] = h("p", { className: "error", role: "alert", id: `error-${name}` });
    return this.#errors[name];
  }

  /** @param {"plots" | "out" | "model"} name @param {string} label @param {string} hint */
  path(name, label, hint) {
    const pick = async () => {
      const chosen = await choose(name, this.values[name] || this.values.photos?.[0] || "");
      if (chosen) this.set({ [name]: chosen });
    };
    return [
      h("div", "field", this.input(name, label, hint), button("Choose…", pick)),
      this.error(name),
    ];
  }

  async preview() {
    for (const element of Object.values(this.#errors)) fill(element);
    const asked = ++this.#edits;
    fill(this.outcome, h("p", "waiting", "Looking at the pictures…"));
    try {
      const found = await post(this.address, this.values);
      if (asked !== this.#edits) return;
      fill(this.outcome, this.card(found)).scrollIntoView({ behavior: "smooth" });
    } catch (refusal) {
      if (asked !== this.#edits) return;
      const message = /** @type {Error} */ (refusal).message;
      const beside = refusal instanceof Refusal && this.#errors[refusal.field];
      if (!beside)
        return void fill(
          this.outcome,
          h("p", { className: "error", role: "alert" }, message),
        ).scrollIntoView();
      fill(this.outcome);
      beside.closest("details")?.toggleAttribute("open", true);
      fill(beside, message).scrollIntoView({ block: "center" });
    }
  }
}
