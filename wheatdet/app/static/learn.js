import { button, h, many } from "./dom.js";

const WANTED = 10;

/**
 * @param {Overview} overview
 * @param {Job | null} job the last one
 * @param {(job: string, values?: object) => Promise<void>} run
 * @param {(order: Item[]) => unknown} check
 */
export function learnCard(overview, job, run, check) {
  const { checked, bias } = overview.totals;
  const enough = checked >= overview.fine_tune_from;
  const fineTune = enough && overview.can_fine_tune;
  // The keys are hashes, so their order is random but stays the same. Doubtful photos alone would mislead.
  const unchecked = overview.items.filter(
    (item) => !item.checked && item.heads !== null && item.status !== "excluded",
  );
  const atRandom = unchecked.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const done = job?.state === "done" ? job : null;
  return h(
    "section",
    "card stack",
    h("h2", "", "How good is it here?"),
    bias
      ? estimate(bias, checked)
      : h(
          "p",
          "",
          `Check ${WANTED} pictures, and wheatdet shows how far the model is off in this field.`,
        ),
    unchecked.length > 0 && button("Check some at random", () => check(atRandom)),
    checked >= 3 &&
      button(
        fineTune ? "Fine-tune on my checks" : "Calibrate on my checks",
        () => run("learn", { fine_tune: fineTune }),
        checked >= WANTED ? "primary" : "",
      ),
    fineTune && [
      h("small", "", "It takes about five minutes."),
      button("Only calibrate", () => run("learn"), "link"),
    ],
    enough &&
      !fineTune &&
      h(
        "small",
        "",
        'There are enough to fine-tune on. That needs the Python package: pip install ".[app,onnx]" in a checkout of wheatdet.',
      ),
    done?.kind === "learn" && verdict(/** @type {Lesson} */ (done.result), run),
    checked > 0 && button("Export as a data set", () => run("export"), "link"),
    done?.kind === "export" &&
      h("p", "success", `The checked pictures and their boxes are in ${done.result}`),
  );
}

/** @param {number} value */
const signed = (value, digits = 0) =>
  value.toLocaleString(undefined, { signDisplay: "exceptZero", maximumFractionDigits: digits });

/** @param {number[]} bias @param {number} checked */
function estimate([share, low, high], checked) {
  const percent = Math.abs(100 * share).toFixed();
  const words =
    percent === "0" ? "the right total" : `${percent}% too ${share < 0 ? "few" : "many"}`;
  return [
    h("p", "", `In ${many(checked, "checked picture")} the model counts `, h("b", "", words), "."),
    h(
      "small",
      "",
      `For the whole field: ${signed(100 * low)}% to ${signed(100 * high)}% (90% interval), if they are a fair sample.`,
    ),
  ];
}

/** @param {Lesson} lesson @param {(job: string, values: object) => Promise<void>} run */
function verdict(lesson, run) {
  /** @param {"th" | "td"} tag @param {string[]} cells */
  const row = (tag, ...cells) =>
    h(
      "tr",
      "",
      cells.map((cell) => h(tag, "", cell)),
    );
  return h(
    "div",
    "verdict stack",
    h("b", "", `${lesson.method}: ${lesson.better ? "better" : "no better"}`),
    h(
      "table",
      "",
      row("th", "Heads a picture", "Before", "After"),
      row("td", "Mean error", lesson.error_before.toFixed(1), lesson.error_after.toFixed(1)),
      row("td", "Bias", signed(lesson.bias_before, 1), signed(lesson.bias_after, 1)),
    ),
    h(
      "small",
      "",
      `On ${many(lesson.photos, "checked picture")}, each by a model that did not learn from it.`,
    ),
    lesson.better
      ? button("Recount the rest with it", () => run("recount", { model: lesson.model }), "primary")
      : h("p", "", "The counts stay as they are."),
  );
}
