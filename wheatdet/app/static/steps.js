// The parts that the forms are made of.
import { choose } from "./chooser.js";
import { button, fill, h, inform } from "./dom.js";
import { dropZone } from "./drop.js";

/** @typedef {import("./form.js").FormState} FormState */

/** @type {[name: string, title: string, hint: string, unit?: string][]} */
const SCALES = [
  ["quadrat_m", "A sampling frame is in each photo", "Its inner size, such as 0.5 or 0.5x1", "m"],
  ["height_m", "I know the camera’s height", "Above the ears, not the soil", "m"],
  ["area_m2", "I know the ground that each photo shows", "The whole photo, at ear height", "m²"],
  ["gsd_mm", "I know the size of a pixel", "At ear height", "mm"],
  ["mosaic", "It is a drone mosaic", "Its georeferencing gives the scale"],
  ["none", "I do not know", "The photos get counts, but no density"],
];
/** @type {[Field, string][]} */
const MORE = [
  ["plots_sheet", "Sheet of the workbook"],
  ["plot_id", "Column with the plots’ ids"],
  ["site_column", "Column with the sites"],
  ["genotype_column", "Column with the genotypes"],
  ["name_pattern", "Where the id is in a name, as {plot}_*"],
  ["encoding", "Encoding of a CSV file"],
  ["plots_layer", "Layer with a mosaic’s plots"],
  ["inset_m", "Border to trim from a mosaic’s plots, in m"],
];

/** @param {string} title @param {import("./dom.js").Child[]} content */
export const step = (title, ...content) => h("section", "card step", h("h2", "", title), content);

/** @param {FormState} form @param {string[]} layouts */
function takeLayout(form, layouts) {
  if (layouts.length === 1) form.set({ plots: layouts[0] });
  if (layouts.length > 1) inform("Several of those files could be the layout. Drop it by itself.");
}

/** Each folder is added to those before it. @param {FormState} form @param {boolean} withLayout */
export function photoFields(form, withLayout) {
  const list = h("div", "");
  const typed = h("input", {
    name: "photos",
    ariaLabel: "Photos",
    placeholder: "A folder of photos or videos, or a mosaic",
    spellcheck: false,
  });
  // The folder that wheatdet was started in is only a suggestion, which any choice replaces.
  let isSuggested = !form.own.has("photos");
  let taken = isSuggested ? [] : (form.values.photos ?? []);
  if (isSuggested) typed.value = form.values.photos?.[0] ?? "";

  /** @param {string[]} paths */
  function show(paths) {
    taken = [...new Set(paths)];
    /** @param {string} path */
    const drop = (path) => {
      show(taken.filter((other) => other !== path));
      save();
    };
    fill(
      list,
      taken.map((path) =>
        h(
          "div",
          "entry",
          h("span", "", path),
          button("Remove", () => drop(path), "link"),
        ),
      ),
    );
  }
  function save() {
    isSuggested = false;
    form.set({ photos: [...taken, typed.value.trim()].filter(Boolean) });
  }
  /** @param {string[]} paths */
  function add(paths) {
    if (!paths.some(Boolean)) return;
    if (isSuggested) typed.value = "";
    show([...taken, ...paths]);
    save();
  }

  typed.oninput = save;
  show(taken);
  const pick = async () => add([await choose("photos", typed.value || taken.at(-1) || "")]);
  const zone = dropZone(
    `or drop ${withLayout ? "photos, folders or a layout" : "photos or folders"} here`,
    ({ photos, layouts }) => {
      add(photos);
      if (withLayout) takeLayout(form, layouts);
      else if (layouts.length) inform("A layout is changed under “Layout and scale”.");
    },
  );
  return [list, h("div", "field", typed, button("Choose…", pick)), form.error("photos"), zone];
}

/** @param {FormState} form */
export function dateField(form) {
  const input = form.input("date", "Date", "As 2026-06-15, if the pictures do not say");
  return [h("label", "field", "The day on which they were taken", input), form.error("date")];
}

/** @param {FormState} form */
export function scaleStep(form) {
  const choices = SCALES.map(([name, title, hint, unit]) => {
    const radio = h("input", { type: "radio", name: "scale", value: name });
    radio.onchange = () => form.set({ scale: name });
    const follow = () => Object.assign(radio, { checked: form.values.scale === name });
    form.listeners.push(follow);
    const amount = unit && h("span", "amount", form.input(/** @type {Field} */ (name), hint), unit);
    return h("label", "choice", follow(), h("span", "grow", title, h("small", "", hint)), amount);
  });
  return step("How is the scale known?", choices, form.error("scale"));
}

/** @param {FormState} form @param {boolean} withDrop */
export function layoutStep(form, withDrop) {
  const more = h(
    "details",
    { open: MORE.some(([name]) => form.values[name]) },
    h("summary", "", "More about the layout"),
    h(
      "div",
      "pairs",
      MORE.map(([name, label]) => h("label", "", label, form.input(name, label))),
    ),
  );
  return step(
    "Layout, if you have one",
    h(
      "p",
      "quiet",
      "A list or a map of the plots in Excel or CSV, Field Book’s export, or a mosaic’s plot outlines.",
    ),
    form.path("plots", "Layout", "Without one, you get a row for each photo"),
    withDrop && dropZone("or drop a layout here", ({ layouts }) => takeLayout(form, layouts)),
    more,
  );
}

/** @param {HTMLElement} page @param {FormState} form @param {() => unknown} preview @param {import("./dom.js").Child[]} steps */
export function showForm(page, form, preview, ...steps) {
  const words = h("span", "quiet", "Shows what would happen. Nothing is changed yet.");
  fill(
    page,
    h(
      "div",
      "steps",
      steps,
      h("div", "actions", button("Preview", preview, "primary large"), words),
    ),
    form.outcome,
  );
}
