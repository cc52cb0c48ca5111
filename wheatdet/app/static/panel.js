import { badge, button, fill, h, many, number, sentence } from "./dom.js";
import { cornersOf } from "./marks.js";

/**
 * What stands beside a picture. Its fields are made once, so that redrawing never interrupts typing.
 * @param {string[]} plots @param {(change: Change) => void} edit @param {(key: string) => void} open
 */
export function sidePanel(plots, edit, open) {
  const plot = h("input", { ariaLabel: "Plot", placeholder: "No plot" });
  const date = h("input", { ariaLabel: "Date", placeholder: "2026-06-15" });
  plot.setAttribute("list", "plots");
  plot.onchange = () => edit({ action: "plot", plot: plot.value.trim() });
  date.onchange = () => edit({ action: "date", date: date.value.trim() });
  for (const input of [plot, date])
    input.onkeydown = (event) => {
      if (event.key === "Escape") input.value = input.defaultValue;
      if (event.key === "Escape" || event.key === "Enter") input.blur();
    };
  const fields = h(
    "div",
    "fields",
    plots.length > 0 && h("label", "", "Plot", plot),
    h("label", "", "Date", date),
  );
  const [above, below, foot] = [h("div", "stack"), h("div", "stack"), h("div", "stack foot")];
  const choices = h(
    "datalist",
    { id: "plots" },
    plots.map((value) => h("option", { value })),
  );
  const room = h("div", "room"); // for the picture of a walk
  let shownKey = "";

  /** @param {View} view @param {import("./dom.js").Child[]} steps */
  function show(view, steps) {
    /** @type {[HTMLInputElement, string][]} */
    const values = [
      [plot, view.item.plot],
      [date, view.item.date],
    ];
    for (const [input, value] of values)
      if (input !== document.activeElement || view.item.key !== shownKey)
        Object.assign(input, { value, defaultValue: value, scrollLeft: 1e4 }); // to its end
    shownKey = view.item.key;
    fields.hidden = !view.is_photo;
    fill(above, about(view, edit), ofTheGround(view, edit, open));
    fill(below, context(view, edit), !view.item.frames && legend(view));
    fill(foot, steps);
  }
  return {
    element: h("aside", "panel", h("div", "stack body", above, room, fields, below), foot, choices),
    room,
    show,
  };
}

/** @param {View} view @param {(change: Change) => void} edit */
function about({ item, plot, area, heads_inside, is_duplicate, can_confirm, classes }, edit) {
  const isOpen = item.status !== "excluded";
  const isCut = heads_inside !== null && Math.abs(heads_inside - (item.heads ?? 0)) > 0.05;
  const ground = `${area?.toLocaleString(undefined, { maximumSignificantDigits: 4 })} m²`;
  return [
    h("h2", { title: item.name }, item.name.split("/").pop()),
    h(
      "div",
      "actions",
      badge(item),
      item.checked && item.status !== "ok" && h("span", "badge checked", "✓ Checked"),
    ),
    item.note && h("p", "warning", sentence(item.note)),
    plot?.note && h("p", "warning", `Its plot: ${plot.note}.`),
    is_duplicate &&
      isOpen && [
        button("It is a duplicate: leave it out", () => edit({ action: "exclude" })),
        button("It is another photo: count it", () => edit({ action: "distinct" })),
      ],
    can_confirm &&
      item.plot &&
      button("This is its plot", () => edit({ action: "plot", plot: item.plot })),
    h(
      "div",
      "figures",
      h(
        "div",
        "",
        h("b", { id: "heads" }, number(item.heads)),
        `heads; model ${number(item.model_heads)}`,
      ),
      h("div", "", h("b", { id: "density" }, number(item.density)), "per m²"),
    ),
    item.density !== null &&
      h(
        "small",
        "",
        isCut
          ? `A head that the picture’s edge cuts adds only its share, so the density is ${heads_inside?.toFixed(1)} heads on ${ground}.`
          : `On ${ground}.`,
      ),
    classes.length > 0 && classKeys(classes),
  ];
}

/** @param {View} view @param {(change: Change) => void} edit @param {(key: string) => void} open */
function ofTheGround(view, edit, open) {
  const { item, part, video, crop } = view;
  /** @param {Point[][]} areas */
  const mark = (areas) => edit({ action: "crop", to: areas.flat(2) });
  return [
    view.has_alley &&
      !crop?.length &&
      !view.problem &&
      button("All of it is crop", () => mark([cornersOf([0, 0, ...view.size])])),
    crop?.length > 0 && button("Clear the crop’s marks", () => mark([]), "link"),
    view.may_overlap &&
      button("It shows other ground: count all of it", () => edit({ action: "distinct" })),
    part &&
      h(
        "small",
        { id: "part" },
        `It answers for the bright part, with ${many(part.heads, "head")}. Other pictures count the rest.`,
      ),
    item.frames && h("small", "", `From ${many(item.frames.length, "frame")}, which follow.`),
    video?.note && h("p", "warning", `Its video: ${video.note}.`),
    video &&
      button(`The whole video: ${many(video.heads ?? 0, "head")}`, () => open(video.key), "link"),
  ];
}

/** @param {View["classes"]} classes */
function classKeys(classes) {
  const lines = classes.map(({ name, colour, heads }, place) => {
    const swatch = h("span", "swatch");
    swatch.style.borderColor = colour;
    return h(
      "div",
      "",
      swatch,
      `${name}: ${number(heads)} `,
      place < 9 && h("kbd", "", `${place + 1}`),
    );
  });
  const help =
    "To change a head’s class, point at it and press the number, or K for the next class.";
  return h("div", { className: "keys", id: "classes" }, lines, h("small", "", help));
}

/** @param {View} view @param {(change: Change) => void} edit */
function context({ item, plot, totals, walk }, edit) {
  const leftOut = item.status === "excluded";
  /** @param {Pick<Figures, "density" | "heads">} of */
  const sum = (of) =>
    of.density === null ? many(of.heads ?? 0, "head") : `${number(of.density)} per m²`;
  return [
    h(
      "small",
      "",
      plot &&
        `Plot ${item.plot}${plot.genotype ? ` (${plot.genotype})` : ""}: ${sum(plot)} in ${many(plot.photos, walk ? "file" : "photo")}. `,
      `Whole count: ${sum(totals)}.`,
    ),
    h(
      "div",
      "actions",
      button(
        leftOut ? "Take it back in" : "Leave it out",
        () => edit({ action: leftOut ? "include" : "exclude" }),
        "link",
      ),
      item.checked && button("Not checked after all", () => edit({ action: "uncheck" }), "link"),
    ),
  ];
}

/** @param {View} view */
function legend(view) {
  const kinds = [
    ["model", "Found by the model"],
    ["hand", "Added by you"],
    ["faint", "Faint head: click to accept"],
  ];
  if (view.classes.length) kinds.splice(0, 2, ["hand classed", "Added by you"]);
  if (view.has_quadrat)
    kinds.push(
      ["outside", "Outside the frame: not counted"],
      ["frame", "The frame: drag its corners"],
    );
  if (view.crop?.length) kinds.push(["crop", "The crop: drag its corners"]);
  return h(
    "div",
    "keys",
    kinds.map(([kind, words]) =>
      h("small", "", h("span", `swatch ${kind}`, kind.startsWith("hand") && "+"), words),
    ),
    h("small", "", "Every edit is saved at once."),
  );
}
