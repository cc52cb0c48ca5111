import { post, Refusal } from "./api.js";
import { choose } from "./chooser.js";
import { button, fill, h, setTrail } from "./dom.js";
import { dropZone } from "./drop.js";
import { previewCard } from "./preview.js";

const SCALES = [
  ["quadrat_m", "A sampling frame is in each photo", "Its inner size, such as 0.5 or 0.5x1", "m"],
  ["height_m", "I know the camera’s height", "Above the ears, not the soil", "m"],
  ["area_m2", "I know the ground that each photo shows", "The whole photo, at ear height", "m²"],
  ["gsd_mm", "I know the size of a pixel", "At ear height", "mm"],
  [
    "none",
    "It is a drone mosaic, or I do not know",
    "A mosaic knows its own scale. Photos get counts, but no density.",
  ],
];
const MORE = [
  ["plots_sheet", "Sheet of the workbook"],
  ["plot_id", "Column with the photos’ ids"],
  ["name_pattern", "Where the id is in a name, as {plot}_*"],
  ["encoding", "Encoding of a CSV file"],
  ["plots_layer", "Layer with a mosaic’s plots"],
  ["inset_m", "Border to trim from a mosaic’s plots, in m"],
];

/** @param {Form} form */
export function begin(form) {
  sessionStorage.form = JSON.stringify(form);
  location.hash = "#/new";
}

/** @param {HTMLElement} page */
export async function setupScreen(page) {
  /** @type {Form} */
  const form = { scale: "quadrat_m", ...JSON.parse(sessionStorage.form ?? "{}") };
  /** @type {Record<string, HTMLInputElement>} */
  const inputs = {};
  /** @type {Record<string, HTMLElement>} */
  const errors = {};
  const outcome = h("div", "");
  let edits = 0;

  /** @param {string} name @param {string} value */
  function set(name, value) {
    form[name] = value;
    if (inputs[name] && inputs[name].value !== value) inputs[name].value = value;
    sessionStorage.form = JSON.stringify({ ...form, auto: "" });
    edits += 1;
    fill(outcome); // a preview holds only for the settings that it was made with
  }

  async function suggest() {
    if (!form.own_out) set("out", (await post("suggest", { photos: form.photos })).out);
  }

  /** @param {string} name @param {string} label */
  function input(name, label, placeholder = "") {
    const element = h("input", {
      name,
      ariaLabel: label,
      placeholder,
      value: form[name] ?? "",
      spellcheck: false,
    });
    element.oninput = () => {
      if (name === "out") form.own_out = "yes";
      set(name, element.value);
    };
    inputs[name] = element;
    return element;
  }

  /** @param {string} name */
  function error(name) {
    errors[name] = h("p", { className: "error", role: "alert", id: `error-${name}` });
    return errors[name];
  }

  /** @param {"photos" | "plots" | "out" | "model"} name @param {string} label @param {string} hint */
  function path(name, label, hint) {
    async function pick() {
      const chosen = await choose(name, form[name] || form.photos || "");
      if (!chosen) return;
      if (name === "out") form.own_out = "yes";
      set(name, chosen);
      await suggest();
    }
    return [h("div", "field", input(name, label, hint), button("Choose…", pick)), error(name)];
  }

  /** @param {string[]} choice */
  function scale([name, title, hint, unit]) {
    const radio = h("input", {
      type: "radio",
      name: "scale",
      value: name,
      checked: form.scale === name,
    });
    radio.onchange = () => set("scale", name);
    const value = unit && h("span", "amount", input(name, hint), unit);
    return h("label", "choice", radio, h("span", "grow", title, h("small", "", hint)), value);
  }

  async function preview() {
    for (const element of Object.values(errors)) fill(element);
    await suggest();
    const [asked, settings] = [edits, { ...form }];
    fill(outcome, h("p", "waiting", "Counting a few photos…"));
    try {
      const found = await post("preview", settings);
      if (asked !== edits) return;
      const start = async () => location.assign(`#/results/${(await post("count", settings)).id}`);
      fill(outcome, previewCard(found, start)).scrollIntoView({ behavior: "smooth" });
    } catch (refusal) {
      fill(outcome);
      const beside = (refusal instanceof Refusal && errors[refusal.field]) || errors.form;
      beside.closest("details")?.toggleAttribute("open", true);
      fill(beside, /** @type {Error} */ (refusal).message).scrollIntoView({ block: "center" });
    }
  }

  /** @param {string} title @param {import("./dom.js").Child[]} content */
  const step = (title, ...content) => h("section", "card step", h("h2", "", title), content);
  const drop = dropZone((photos, layout) => {
    if (photos) set("photos", photos);
    if (layout) set("plots", layout);
    suggest();
  });
  const go = button("Preview", preview, "primary large");
  setTrail(h("span", "", "New count"));
  fill(
    page,
    h(
      "div",
      "steps",
      step("Photos", path("photos", "Photos", "A folder of photos, or a mosaic"), drop),
      step("How is the scale known?", SCALES.map(scale), error("scale")),
      step(
        "Layout, if you have one",
        h(
          "p",
          "quiet",
          "A list or a map of the plots in Excel or CSV, Field Book’s export, or a mosaic’s plot outlines.",
        ),
        path("plots", "Layout", "Without one, you get a row for each photo"),
        h(
          "details",
          "",
          h("summary", "", "More about the layout"),
          h(
            "div",
            "pairs",
            MORE.map(([name, label]) => h("label", "", label, input(name, label))),
          ),
        ),
      ),
      step(
        "Results",
        path("out", "Results", "A new folder"),
        h(
          "details",
          "",
          h("summary", "", "A date, or a model of your own"),
          h(
            "div",
            "field",
            input("date", "Date", "The day, as 2026-06-15, if the pictures do not say"),
          ),
          error("date"),
          path("model", "Model", "A model of your own"),
        ),
      ),
      h(
        "div",
        "actions",
        go,
        h("span", "quiet", "Counts a few photos, so that a wrong setting shows early."),
      ),
      error("form"),
    ),
    outcome,
  );
  const auto = form.auto;
  await suggest();
  if (auto) go.click();
}
