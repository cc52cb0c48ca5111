import { post } from "./api.js";
import { h, setTrail } from "./dom.js";
import { FormState } from "./form.js";
import { BUNDLED, FAST, modelFields } from "./models.js";
import { previewCard } from "./preview.js";
import { dateField, layoutStep, photoFields, scaleStep, showForm, step } from "./steps.js";

/** @param {Form} values @param {boolean} previewed at once; else the values are suggestions */
export function begin(values, previewed) {
  sessionStorage.form = JSON.stringify({
    values,
    own: previewed ? Object.keys(values) : [],
    previewed,
  });
  location.hash = "#/new";
}

/** @param {HTMLElement} page */
export async function setupScreen(page) {
  /** @type {{values?: Form, own?: string[], previewed?: boolean}} */
  const saved = JSON.parse(sessionStorage.form ?? "{}");
  const start = async () => location.assign(`#/results/${(await post("count", form.values)).id}`);
  /** @type {FormState} */
  const form = new FormState({ scale: "quadrat_m", ...saved.values }, "preview", (found) =>
    previewCard(found, form, start),
  );
  form.own = new Set(saved.own);
  let [suggestedFor, suggested] = ["", Promise.resolve()];

  function suggest() {
    const { photos, plots } = form.values;
    const asked = JSON.stringify([photos, plots]);
    if (asked === suggestedFor) return;
    suggestedFor = asked;
    suggested = post("suggest", { photos, plots }).then(({ out, mosaic }) => {
      if (asked === suggestedFor) form.suggest({ out, scale: mosaic ? "mosaic" : "quadrat_m" });
    }, console.warn);
  }

  const save = () =>
    sessionStorage.setItem("form", JSON.stringify({ values: form.values, own: [...form.own] }));
  const preview = () => suggested.then(() => form.preview());
  form.listeners.push(save, suggest);
  setTrail(h("span", "", "New count"));
  showForm(
    page,
    form,
    preview,
    step("Photos", photoFields(form, true), dateField(form)),
    scaleStep(form),
    layoutStep(form, false),
    step(
      "Results",
      form.path("out", "Results", "A new folder"),
      modelFields(form, [["", BUNDLED], FAST]),
    ),
  );
  suggest();
  if (saved.previewed) await preview();
}
