import { button, duration, h, many, number } from "./dom.js";

/** @param {Preview} preview @param {() => unknown} start */
export function previewCard(preview, start) {
  const figures = preview.pictures.map((picture) =>
    h(
      "figure",
      "",
      picture.url && h("img", { src: picture.url, alt: `${picture.name}, with its heads marked` }),
      h(
        "figcaption",
        "",
        h("b", "", picture.name),
        picture.heads !== undefined && many(picture.heads, "head"),
        typeof picture.density === "number" && `, ${number(picture.density)} per m²`,
        picture.note && h("span", "doubt", picture.note),
      ),
    ),
  );
  return h(
    "section",
    "card",
    h("h2", "", "Does this look right?"),
    h(
      "p",
      "quiet",
      "Each head should have a blue box, and a sampling frame a yellow line along its inner edge.",
    ),
    h("div", "gallery", figures),
    preview.matches && matches(preview.matches),
    preview.notes.map((note) => h("p", "quiet", note)),
    h(
      "div",
      "actions",
      button(
        `Count ${preview.total > 1 ? `all ${number(preview.total)}` : "it"}`,
        start,
        "primary large",
      ),
      preview.seconds !== null && h("span", "quiet", `It will take ${duration(preview.seconds)}.`),
    ),
  );
}

/** @param {NonNullable<Preview["matches"]>} found */
function matches(found) {
  const dates = found.dates
    .map(([date, photos]) => `${date || "no date"} (${number(photos)})`)
    .join(", ");
  const words = found.by_tags
    ? "The photos show tags with their plots’ ids. They are all read during the count."
    : `${many(found.matched, "photo")} matched ${found.plots_with_photos} of ${many(found.plots, "plot")}. Dates: ${dates}.`;
  /** @param {string[]} example */
  const row = ([photo, plot, date, by]) =>
    h(
      "tr",
      "",
      [photo, plot || h("span", "badge review", "No plot"), date, by].map((cell) =>
        h("td", "", cell),
      ),
    );
  return [
    h("h3", "", "Photos and plots"),
    h(
      "p",
      "",
      words,
      found.unmatched > 0 &&
        h("span", "doubt", `${many(found.unmatched, "photo")} without a plot.`),
    ),
    found.examples.length > 0 &&
      h(
        "table",
        "",
        h(
          "tr",
          "",
          ["Photo", "Plot", "Date", "Matched by"].map((x) => h("th", "", x)),
        ),
        found.examples.map(row),
      ),
  ];
}
