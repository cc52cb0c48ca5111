import { get, post } from "./api.js";
import { choose } from "./chooser.js";
import { button, fill, h } from "./dom.js";
import { begin } from "./setup.js";

/** @param {HTMLElement} page */
export async function startScreen(page) {
  /** @type {{counts: Status[], given: string | null, folder: string | null, version: string}} */
  const start = await get("start");
  if (start.given && !location.hash) return location.replace(`#/results/${start.given}`);
  const photos = start.given || !start.folder ? [] : [start.folder];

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
        "From photos, videos or a drone mosaic to heads per square metre. You can look at every count, and correct it.",
      ),
      h(
        "div",
        "actions",
        button("Count photos", () => begin({ photos }, false), "primary large"),
        button("Try a drawn sample", async () => begin(await post("sample"), true), "large"),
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
  const row = h("div", "entry");
  const isGone = !(count.started || count.job);
  const state =
    count.job?.state === "running"
      ? "Working"
      : isGone
        ? "Not found"
        : !count.finished && "Not finished";

  function rename() {
    const name = h("input", { value: count.name, ariaLabel: "Name", className: "grow" });
    const save = button(
      "Save",
      async () => {
        count.name = (await post(`results/${count.id}/name`, { name: name.value })).name;
        show();
      },
      "primary",
    );
    name.onkeydown = (event) => void (event.key === "Enter" && save.click());
    fill(row, name, save, button("Cancel", show));
    name.select();
  }

  async function forget() {
    await post(`results/${count.id}/forget`);
    fill(
      row,
      h("span", "quiet", `${count.name} is off this list. Its files are still in ${count.path}`),
    );
  }

  function show() {
    const title = [h("b", "", count.name), h("small", "", count.path)];
    return fill(
      row,
      isGone ? h("span", "", title) : h("a", { href: `#/results/${count.id}` }, title),
      state && h("span", "badge review", state),
      count.started && h("span", "quiet", count.time),
      !isGone && button("Rename", rename, "link"),
      button("Take off the list", forget, "link"),
    );
  }
  return show();
}
