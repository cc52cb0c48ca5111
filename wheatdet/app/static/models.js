import { h } from "./dom.js";

export const BUNDLED = "The bundled model, which is the most accurate";
export const FAST = ["fast", "The fast model, for large mosaics and slow computers"];

/** @param {import("./form.js").FormState} form @param {string[][]} known each a value and its label */
export function modelFields(form, known) {
  const choices = known.map(([model, label]) => {
    const radio = h("input", { type: "radio", name: "known" });
    radio.onchange = () => form.set({ model });
    const follow = () => Object.assign(radio, { checked: (form.values.model ?? "") === model });
    form.listeners.push(follow);
    return h("label", "choice", follow(), label);
  });
  const own = form.path("model", "Model", "Its file");
  return [choices, h("details", "", h("summary", "", "A model of your own"), own)];
}
