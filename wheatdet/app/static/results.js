import { get, post } from "./api.js";
import { choose } from "./chooser.js";
import { button, fill, h, many, number, setTrail } from "./dom.js";
import { fieldMap } from "./fieldmap.js";
import { learnCard } from "./learn.js";
import { itemList, ordered } from "./list.js";
import { showProgress } from "./progress.js";

/** @type {Record<string, string>} */
const FILES = {
  "plots.csv": "Each plot and date",
  "counts.csv": "Each photo",
  "detections.csv": "The model’s boxes",
  "corrections.csv": "Your edits",
  "quadrats.csv": "The frames’ corners",
  "skipped.csv": "Files that were not counted",
  "results.gpkg": "Map layers for QGIS",
};

/** @type {(page: HTMLElement, id: string, left: AbortSignal) => Promise<unknown>} */
export async function resultsScreen(page, id, left) {
  /** @type {Status} */
  let status = await get(`results/${id}`);
  left.throwIfAborted();
  setTrail(h("span", "", status.name));

  /** @param {string} job @param {object} values */
  async function run(job, values = {}) {
    await post(`results/${id}/jobs/${job}`, values);
    dispatchEvent(new HashChangeEvent("hashchange"));
  }

  if (status.job?.state === "running") {
    const card = h("section", "card narrow");
    fill(page, card);
    status = await showProgress(card, id, left);
  }
  const failure = status.job?.error && h("p", "error", status.job.error);
  if (!status.finished) {
    const again = status.started
      ? [
          h("p", "", "What was counted is kept, and is not counted again."),
          button("Continue", () => run("resume"), "primary large"),
        ]
      : h("a", { href: "#/new" }, "Back to the settings");
    return fill(
      page,
      h("section", "card narrow", h("h2", "", "This count is not finished"), failure, again),
    );
  }

  /** @type {Overview} */
  const overview = await get(`results/${id}/overview`);
  const { totals, items } = overview;
  const doubtful = items.filter(
    (item) => item.status === "review" || item.status === "failed",
  ).length;
  /** @param {string} key @param {Item[]} order */
  function open(key, order) {
    sessionStorage.order = JSON.stringify({
      id,
      keys: order.map((item) => item.key),
      plots: overview.plots,
    });
    location.hash = `#/results/${id}/${key}`;
  }
  /** @param {Item[]} order */
  const openFirst = (order) => order.length && open(order[0].key, order);
  async function newLayout() {
    const plots = await choose("plots", "");
    if (plots) await run("layout", { plots });
  }
  /** @param {string} name @param {string} label */
  const file = (name, label, className = "") => {
    const href = `/api/results/${id}/files/${name.split("/").map(encodeURIComponent).join("/")}`;
    return h("a", { href, className, target: name.endsWith(".html") ? "_blank" : "" }, label);
  };
  /** @param {string} value @param {string} label */
  const figure = (value, label, className = "") => h("div", className, h("b", "", value), label);
  const main = overview.downloads.includes("results.xlsx") ? "results.xlsx" : "counts.csv";
  const notes = [...overview.notes];
  if (overview.empty_plots.length)
    notes.push(`Plots without a count: ${overview.empty_plots.join(", ")}.`);

  return fill(
    page,
    h(
      "div",
      "heading",
      h("div", "grow", h("h1", "", status.name), h("small", "", status.path)),
      file("report.html", "Report", "button"),
      file(main, main === "counts.csv" ? "Download the table" : "Download the workbook", "button"),
      button("Check the counts", () => openFirst(ordered(items)), "primary"),
    ),
    failure,
    [overview.warning, ...overview.table_notes].map((words) => words && h("p", "warning", words)),
    h(
      "div",
      "figures",
      figure(
        number(totals.density),
        totals.density === null ? "per m²: no scale is known" : "heads per m²",
      ),
      figure(
        number(totals.heads),
        totals.heads === totals.model_heads
          ? "visible heads"
          : `heads; the model found ${number(totals.model_heads)}`,
      ),
      figure(
        number(doubtful),
        `of ${many(items.length, "picture")} to look at`,
        doubtful ? "attention" : "",
      ),
      figure(number(totals.checked), "checked by you"),
    ),
    h(
      "div",
      "columns",
      h(
        "div",
        "",
        overview.maps.length > 0 && fieldMap(overview, (key) => open(key, ordered(items))),
        itemList(items, open),
      ),
      h(
        "aside",
        "",
        learnCard(overview, status.job, run, openFirst),
        h(
          "section",
          "card",
          h("h2", "", "Files"),
          overview.downloads
            .filter((name) => name !== main && name !== "report.html")
            .map((name) =>
              h(
                "p",
                "download",
                file(name, name),
                h(
                  "small",
                  "",
                  FILES[name] ?? (name.includes("/") && "To upload to Breedbase or T3"),
                ),
              ),
            ),
        ),
        h(
          "section",
          "card stack",
          h("h2", "", "Change"),
          button("Count new photos", () => run("resume")),
          button("Use another layout…", newLayout),
          button("Count everything again", () => run("recount")),
          h("small", "", "Your corrections stay."),
        ),
        notes.length > 0 &&
          h(
            "section",
            "card notes",
            h("h2", "", "Notes"),
            notes.map((note) => h("p", "quiet", note)),
          ),
      ),
    ),
  );
}
