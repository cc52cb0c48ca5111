import { get, post } from "./api.js";
import { choose } from "./chooser.js";
import { button, fill, h } from "./dom.js";
import { begin } from "./setup.js";

/** @param {HTMLElement} page */
export async function startScreen(page) {
  /** @type {{counts: Status[], given: string | null, folder: string | null, version: string}} */
  const start = await get("start");
  if (start.given && !location.hash) return location.replace(`#/results/${start.given}`);
  const photos = start.given ? "" : (start.folder ?? "");

  async function open() {
    const path = await choose("results", "");
    if (path) location.hash = `#/results/${(await post("open", { path })).id}`;
  }

  fill(
    page,
    h(
      "section",
      "hero",
      h("h1", "", "Count wheat heads in your plots"),
      h(
        "p",
        "lead",
        "From photos or a drone mosaic to heads per square metre. You can look at every count, and correct it.",
      ),
      h(
        "div",
        "actions",
        button("Count photos", () => begin({ photos }), "primary large"),
        button(
          "Try a drawn sample",
          async () => begin({ ...(await post("sample")), auto: "yes" }),
          "large",
        ),
      ),
    ),
    h(
      "section",
      "card",
      h("div", "heading", h("h2", "", "Earlier results"), button("Open another…", open)),
      start.counts.length
        ? start.counts.map(entry)
        : h("p", "empty", "None yet. Your counts will be listed here."),
    ),
    h("p", "quiet", `wheatdet ${start.version}`),
  );
}

/** @param {Status} count */
function entry(count) {
  const running = count.job?.state === "running";
  return h(
    "a",
    { className: "entry", href: `#/results/${count.id}` },
    h("span", "", h("b", "", count.name), h("small", "", count.path)),
    (running || !count.finished) && h("span", "badge review", running ? "Working" : "Not finished"),
    h("span", "quiet", count.time),
  );
}
