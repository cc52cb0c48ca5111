// The forms that change results which exist already.
import { announce, get, post } from "./api.js";
import { h, setTrail } from "./dom.js";
import { FormState } from "./form.js";
import { BUNDLED, FAST, modelFields } from "./models.js";
import { previewCard } from "./preview.js";
import { dateField, layoutStep, photoFields, scaleStep, showForm, step } from "./steps.js";

/** @param {string} id @param {string} job @param {string} title @param {(saved: Settings) => Form} initial */
async function openForm(id, job, title, initial) {
  /** @type {[Status, Settings]} */
  const [status, saved] = await Promise.all([get(`results/${id}`), get(`results/${id}/settings`)]);
  async function start() {
    await post(`results/${id}/jobs/${job}`, form.values).then(announce);
    location.assign(`#/results/${id}`);
  }
  /** @type {FormState} */
  const form = new FormState(initial(saved), `results/${id}/previews/${job}`, (found) =>
    previewCard(found, form, start),
  );
  setTrail(h("a", { href: `#/results/${id}` }, status.name), h("span", "", title));
  const back = h("a", { href: `#/results/${id}` }, "Cancel");
  return { form, saved, heading: h("div", "heading", h("h1", "", title), back) };
}

/** @param {HTMLElement} page @param {string} id @param {boolean} recount @param {string} [offer] to preview at once; for a recount, it is the model */
export async function updateScreen(page, id, recount, offer) {
  const model = (recount && offer) || "";
  const title = recount ? "Count everything again" : "Add photos";
  const { form, saved, heading } = await openForm(id, "update", title, () => ({ recount, model }));
  const photos = step(
    recount ? "If photos have moved, or are new" : "Which photos?",
    h(
      "p",
      "quiet",
      "Give new photos, or the folder that counted ones have moved to. Give none to look again in:",
    ),
    saved.folders.map((folder) => h("small", "", folder)),
    photoFields(form, false),
    dateField(form),
  );
  showForm(page, form, () => form.preview(), heading, recount && modelStep(form, saved), photos);
  if (offer) await form.preview();
}

/** @param {FormState} form @param {Settings} saved */
function modelStep(form, saved) {
  const calibrated = saved.models.map((path) => [
    path,
    `Calibrated here: ${path.split("/").pop()}`,
  ]);
  return step(
    "With which model?",
    modelFields(form, [
      ["", `The same: ${saved.model}`],
      ["bundled", BUNDLED],
      FAST,
      ...calibrated,
    ]),
    h(
      "p",
      "quiet",
      "Your corrections stay, and today’s results stand until the new ones are whole.",
    ),
  );
}

/** @param {HTMLElement} page @param {string} id @param {boolean} previewed at once */
export async function settingsScreen(page, id, previewed) {
  const { form, heading } = await openForm(
    id,
    "settings",
    "Layout and scale",
    (saved) => saved.form,
  );
  showForm(page, form, () => form.preview(), heading, layoutStep(form, true), scaleStep(form));
  if (previewed) await form.preview();
}
