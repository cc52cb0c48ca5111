import { post } from "./api.js";
import { button, fill, h, many } from "./dom.js";

const TITLES = {
  photos: "Choose a folder of photos or videos, or a mosaic",
  plots: "Choose the layout",
  model: "Choose a model",
  results: "Choose a folder of results",
  out: "Choose where the results go",
};

/**
 * A browser tells a page no paths, so wheatdet lists the folders itself.
 * @param {keyof typeof TITLES} purpose
 * @param {string} from
 * @returns {Promise<string>} the path, or nothing if the user gave up
 */
export async function choose(purpose, from) {
  const dialog = h("dialog", "");

  /** @param {string} path */
  async function show(path) {
    /** @type {Folder} */
    const folder = await post("browse", { path, purpose });
    /** @param {string[]} place */
    const link = ([name, target]) => button(name, () => show(target), "link");
    const rows = [
      ...folder.folders.map(([name, target, isCount]) =>
        isCount && purpose === "results"
          ? button(
              [name, h("span", "badge checked", "Results")],
              () => dialog.close(target),
              "row folder",
            )
          : button(name, () => show(target), "row folder"),
      ),
      ...folder.files.map(([name, target]) => button(name, () => dialog.close(target), "row file")),
    ];
    fill(
      dialog,
      h("h2", "", TITLES[purpose]),
      h("div", "crumbs", folder.above.map(link), h("b", "", folder.path.split(/[\\/]/).pop())),
      h("div", "listing", rows.length ? rows : h("p", "empty", "No folders in here.")),
      h(
        "div",
        "actions",
        folder.places.map(link),
        h(
          "span",
          "quiet grow",
          purpose === "photos" &&
            `${many(folder.pictures, "picture")} here, and any in its folders`,
        ),
        button("Cancel", () => dialog.close("")),
        purpose !== "plots" &&
          button("Use this folder", () => dialog.close(folder.path), "primary"),
      ),
    );
  }

  await show(from);
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve));
  dialog.remove();
  return dialog.returnValue;
}
