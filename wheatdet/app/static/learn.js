import { button, h, many } from "./dom.js";
import { shuffled } from "./list.js";

const WANTED = 10;

/**
 * @param {string} id @param {Overview} overview
 * @param {Job | null} job the last one
 * @param {(job: string) => Promise<void>} run
 * @param {(order: Item[]) => unknown} check
 */
export function learnCard(id, { learning, totals, items }, job, run, check) {
  const { model, bias, sampled, held_out, lesson } = learning;
  const unchecked = items.filter(
    (item) => !item.checked && item.heads !== null && item.status !== "excluded",
  );
  const more = sampled > held_out ? " that it did not learn from" : "";
  // A verdict on these very pictures would only be repeated.
  const isNew = !lesson || lesson.in_use || lesson.judged_on !== held_out;
  return h(
    "section",
    "card stack learning",
    h("h2", "", "How good is it here?"),
    h("small", "", `Counted with ${model}.`),
    bias
      ? estimate(bias, held_out, more, learning.foreign)
      : h(
          "p",
          "",
          `Check ${WANTED} pictures${more}, and wheatdet shows how far the model is off in this field.`,
        ),
    totals.checked > sampled &&
      h(
        "small",
        "",
        `This leaves out ${many(totals.checked - sampled, "doubtful picture")} that you checked, to keep the sample fair.`,
      ),
    unchecked.length > 0 && button("Check some at random", () => check(shuffled(unchecked))),
    learning.can_calibrate &&
      button(
        "Calibrate on my checks",
        () => run("calibrate"),
        isNew && held_out >= WANTED ? "primary" : "",
      ),
    lesson && verdict(id, lesson),
    totals.checked > 0 && button("Export as a data set", () => run("export"), "link"),
    job?.state === "done" &&
      job.kind === "export" &&
      h("p", "success", `The checked pictures and their boxes are in ${job.result}`),
  );
}

/** @param {number} share */
const signed = (share) =>
  share.toLocaleString(undefined, { style: "percent", signDisplay: "exceptZero" });

/** @param {number[]} bias @param {number} checked @param {string} which @param {boolean} foreign */
function estimate([share, low, high], checked, which, foreign) {
  const percent = Math.abs(100 * share).toFixed();
  const words =
    percent === "0" ? "the right total" : `${percent}% too ${share < 0 ? "few" : "many"}`;
  const unseen = foreign ? " that your model was not trained on" : "";
  return [
    h(
      "p",
      "",
      `In ${many(checked, "checked picture")}${which}, the model counts `,
      h("b", "", words),
      ".",
    ),
    h(
      "small",
      "",
      `For the whole field: ${signed(low)} to ${signed(high)} (90% interval), if they are a fair sample${unseen}.`,
    ),
  ];
}

/** @param {string} id @param {Lesson} lesson */
function verdict(id, { model, in_use, judged_on, errors, biases }) {
  const href = `#/results/${id}/recount/${encodeURIComponent(model)}`;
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
    h("b", "", model ? "Calibrated: better" : "Calibrated: not shown to be better"),
    h(
      "table",
      "",
      row("th", "", "Before", "After"),
      row("td", "The total", ...biases.map(signed)),
      row("td", "Mean error, heads", ...errors.map((error) => error.toFixed(1))),
    ),
    h(
      "small",
      "",
      `On ${many(judged_on, "checked picture")}, each by a model that did not learn from it.`,
    ),
    !model &&
      h("p", "", "There is no gain beyond chance, so the counts stay. More checks can tell more."),
    model && !in_use && h("a", { href, className: "button primary" }, "Recount the rest with it"),
  );
}
