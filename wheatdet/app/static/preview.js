import { decisions } from "./decisions.js";
import { button, duration, h, many, number, sentence } from "./dom.js";

/** @typedef {import("./form.js").FormState} FormState */

/** @param {Preview} preview @param {FormState} form @param {() => unknown} start */
export function previewCard(preview, form, start) {
  const { news, effect, pictures, total } = preview;
  const dates = preview.dates.map(([date, photos]) => `${date || "no date"} (${number(photos)})`);
  const label = total ? `Count ${total > 1 ? `all ${number(total)}` : "it"}` : "Apply";
  const go = news?.undated
    ? askForDate(news.undated, form, start)
    : h(
        "div",
        "actions",
        button(label, start, "primary large"),
        total > 0 &&
          typeof preview.seconds === "number" &&
          h("span", "quiet", `It will take ${duration(preview.seconds)}.`),
      );
  return h(
    "section",
    "card preview",
    h("h2", "", "Does this look right?"),
    news &&
      h(
        "ul",
        "news",
        newsLines(news).map((line) => line && h("li", "", line)),
      ),
    preview.changes?.map((line) => h("p", "warning", line)),
    effect && effectTable(effect),
    preview.scale_doubt && h("p", "warning", sentence(preview.scale_doubt)),
    pictures.length > 0 && [
      h(
        "p",
        "quiet",
        "Each head should have a blue box, and a sampling frame a yellow line along its inner edge.",
      ),
      h("div", "gallery", pictures.map(figure)),
    ],
    dates.length > 0 && h("p", "", `Dates: ${dates.join(", ")}.`),
    preview.layout && decisions(preview.layout, form, !news, !effect),
    preview.notes.map((note) => h("p", "quiet", note)),
    go,
  );
}

/** @param {Preview["pictures"][0]} picture */
function figure({ name, url, heads, density, note }) {
  return h(
    "figure",
    "",
    url && h("img", { src: url, alt: `${name}, with its heads marked` }),
    h(
      "figcaption",
      "",
      h("b", "", name),
      heads !== null && many(heads, "head"),
      density !== null && `, ${number(density)} per m²`,
      note && h("span", "doubt", note),
    ),
  );
}

/** @param {News} news */
function newsLines(news) {
  /** @param {number} count @param {string} words */
  const line = (count, words) => count > 0 && `${words}: ${number(count)}.`;
  return [
    line(news.new, "New pictures") || "There are no new pictures.",
    line(news.copies, "Of those, copies of counted ones, which add nothing"),
    line(
      news.replacing,
      "Earlier pictures that no longer count, because a new one has their file and date",
    ),
    line(news.moved, "Found again, in another place or with other tags"),
    line(news.gone, "No longer where they were, though their rows stay"),
    line(news.again, "To be counted again"),
    !news.new &&
      line(
        news.undated_earlier,
        "Without a date. One that you give above goes to those added last",
      ),
  ];
}

/** @param {number} undated @param {FormState} form @param {() => unknown} start */
function askForDate(undated, form, start) {
  const date = h("input", { ariaLabel: "Their date", placeholder: "2026-06-15" });
  const take = button(
    "Use this date",
    () => {
      form.set({ date: date.value });
      return form.preview();
    },
    "primary",
  );
  date.onkeydown = (event) => void (event.key === "Enter" && take.click());
  return h(
    "div",
    "warning",
    h(
      "p",
      "",
      `When were they taken? Nothing says so for ${many(undated, "new picture")}, and without a date two visits to a plot cannot be told apart.`,
    ),
    h("div", "actions", date, take, button("Count without a date", start, "link")),
  );
}

/** @param {NonNullable<Preview["effect"]>} effect */
function effectTable(effect) {
  /** @param {string} title @param {"heads" | "density" | "doubtful"} name */
  const row = (title, name) =>
    h(
      "tr",
      "",
      h("td", "", title),
      effect.map((x) => h("td", "", number(x[name]))),
    );
  return h(
    "table",
    "effect",
    h(
      "tr",
      "",
      ["", "Now", "After"].map((title) => h("th", "", title)),
    ),
    row("Heads", "heads"),
    row("Heads per m²", "density"),
    row("Pictures to look at", "doubtful"),
  );
}
