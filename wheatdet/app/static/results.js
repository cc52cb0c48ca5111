import { get, post, whenChangedElsewhere } from "./api.js";
import { button, fill, h, many, number, setTrail } from "./dom.js";
import { fileLink, filesCard } from "./downloads.js";
import { fieldMap } from "./fieldmap.js";
import { genotypesCard } from "./genotypes.js";
import { learnCard } from "./learn.js";
import { itemList, ordered, withFrames } from "./list.js";
import { noticesOf } from "./notices.js";
import { showProgress } from "./progress.js";

const NAMED = 20; // plots without a count
/** @type {Place} */
const START = {
  map: null,
  plot: null,
  fromMap: false,
  search: "",
  column: "Status",
  way: 1,
  listTop: 0,
  pageTop: 0,
};

const reopen = () => void dispatchEvent(new HashChangeEvent("hashchange"));

/** @type {(page: HTMLElement, id: string, left: AbortSignal) => Promise<unknown>} */
export async function resultsScreen(page, id, left) {
  /** @type {Status} */
  let status = await get(`results/${id}`);
  left.throwIfAborted();
  setTrail(h("span", "", status.name));
  /** @param {string} job */
  const run = (job) => post(`results/${id}/jobs/${job}`).then(reopen);

  if (status.job?.state === "running") {
    const card = h("section", "card narrow");
    fill(page, card);
    status = await showProgress(card, id, left);
  }
  const failure = status.job?.error && h("p", "error", status.job.error);
  if (!status.finished) return fill(page, unfinished(status, failure, run));

  /** @type {Overview} */
  const overview = await get(`results/${id}/overview`);
  left.throwIfAborted();
  const { items } = overview;
  /** @type {Place} */
  const place = { ...START, ...JSON.parse(sessionStorage.getItem(id) ?? "{}") };
  const keep = () => sessionStorage.setItem(id, JSON.stringify({ ...place, pageTop: scrollY }));
  left.addEventListener("abort", keep);
  addEventListener("pagehide", keep, { signal: left });
  const isStale = (/** @type {Status} */ now) =>
    now.stamp !== overview.stamp || now.job?.state === "running";
  whenChangedElsewhere(
    () =>
      get(`results/${id}`).then((now) => !left.aborted && isStale(now) && reopen(), console.warn),
    left,
  );

  /** @param {string} key @param {string[]} keys @param {boolean} fromMap */
  function open(key, keys, fromMap = false) {
    place.fromMap = fromMap;
    sessionStorage.order = JSON.stringify({
      id,
      keys: withFrames(keys, items),
      plots: overview.plots,
    });
    location.hash = `#/results/${id}/${key}`;
  }
  /** @param {Item[]} order */
  const keysOf = (order) => order.map((item) => item.key);
  /** @param {Item[]} order */
  const openFirst = (order) => order.length && open(order[0].key, keysOf(order));
  /** @param {string} label @param {string} screen */
  const link = (label, screen) =>
    h("a", { href: `#/results/${id}/${screen}`, className: "button" }, label);
  const main = overview.downloads.includes("results.xlsx") ? "results.xlsx" : "counts.csv";

  fill(
    page,
    h("h1", "", status.name),
    h("small", "", status.path),
    h(
      "div",
      "actions toolbar",
      button("Check the counts", () => openFirst(ordered(items)), "primary"),
      link("Add photos", "add"),
      link("Layout and scale", "settings"),
      link("Count everything again", "recount"),
      h("span", "grow"),
      fileLink(id, "report.html", "Report", "button"),
      fileLink(
        id,
        main,
        main === "counts.csv" ? "Download the table" : "Download the workbook",
        "button",
      ),
    ),
    failure,
    noticesOf(id, overview, run),
    figures(overview),
    overview.maps.length > 0 && fieldMap(overview, place, (key, keys) => open(key, keys, true)),
    h(
      "div",
      "columns",
      itemList(items, place, (key, order) => open(key, keysOf(order))),
      h(
        "aside",
        "",
        learnCard(id, overview, status.job, run, openFirst),
        filesCard(
          id,
          overview.downloads.filter((name) => name !== main && name !== "report.html"),
        ),
        notesCard(overview),
      ),
    ),
    genotypesCard(id),
  );
  return scrollTo(0, place.pageTop);
}

/** @param {Status} status @param {import("./dom.js").Child} failure @param {(job: string) => Promise<void>} run */
function unfinished({ started, job, path }, failure, run) {
  const again = started
    ? [
        h("p", "", "What was counted is kept, and is not counted again."),
        button("Continue", () => run("update"), "primary large"),
      ]
    : h(
        "a",
        { href: job?.kind === "count" ? "#/new" : "#/" },
        job?.kind === "count" ? "Back to the settings" : "Open them from the start",
      );
  const title =
    started || job?.kind === "count"
      ? "This count is not finished"
      : `The results are no longer in ${path}`;
  return h("section", "card narrow", h("h2", "", title), failure, again);
}

/** @param {Overview} overview */
function figures({ totals, items, maps }) {
  const unit = maps.length > 1 ? "heads per m², over all sites and dates" : "heads per m²";
  const doubtful = items.filter(({ status }) => status === "review" || status === "failed").length;
  /** @param {number | null} value @param {string} label */
  const figure = (value, label, className = "") =>
    h("div", className, h("b", "", number(value)), label);
  const corrected = totals.heads !== totals.model_heads;
  return h(
    "div",
    "figures totals",
    figure(totals.density, totals.density === null ? "per m²: no scale is known" : unit),
    figure(
      totals.heads,
      corrected ? `heads; the model found ${number(totals.model_heads)}` : "visible heads",
    ),
    figure(doubtful, `of ${many(items.length, "picture")} to look at`, doubtful ? "attention" : ""),
    figure(totals.checked, "checked by you"),
  );
}

/** @param {Overview} overview */
function notesCard({ notes, empty_plots: empty }) {
  const more = empty.length > NAMED ? ` and ${number(empty.length - NAMED)} more` : "";
  const all = empty.length
    ? [...notes, `Plots without a count: ${empty.slice(0, NAMED).join(", ")}${more}.`]
    : notes;
  return (
    all.length > 0 &&
    h(
      "section",
      "card notes",
      h("h2", "", "Notes"),
      all.map((note) => h("p", "quiet", note)),
    )
  );
}
