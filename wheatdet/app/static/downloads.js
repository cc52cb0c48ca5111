import { post } from "./api.js";
import { h, toast } from "./dom.js";

/** @type {Record<string, string>} */
const FILES = {
  "plots.csv": "Each plot and date",
  "genotypes.csv": "Each genotype’s adjusted mean",
  "trial.csv": "Heritability for each date",
  "counts.csv": "Each photo",
  "detections.csv": "The model’s own boxes",
  "corrections.csv": "Your edits",
  "quadrats.csv": "The frames’ corners",
  "skipped.csv": "Files that were not counted",
  "results.gpkg": "Map layers for QGIS",
};

/** The tables are brought up to date first, where a refusal can be shown. @param {string} id @param {string} name @param {string} label */
export function fileLink(id, name, label, className = "") {
  const href = `/api/results/${id}/files/${name.split("/").map(encodeURIComponent).join("/")}`;
  if (name.endsWith(".html")) return h("a", { href, className, target: "_blank" }, label);
  const link = h("a", { href, className }, label);
  link.onclick = async (event) => {
    event.preventDefault();
    if (event.detail > 1 || link.classList.contains("busy")) return;
    link.classList.add("busy");
    await post(`results/${id}/tables`).then(() => h("a", { href, download: "" }).click(), toast);
    link.classList.remove("busy");
  };
  return link;
}

/** @param {string} id @param {string[]} names */
export function filesCard(id, names) {
  /** @param {string} name */
  const about = (name) => FILES[name] ?? (name.includes("/") && "To upload to Breedbase or T3");
  return h(
    "section",
    "card",
    h("h2", "", "Files"),
    names.map((name) => h("p", "download", fileLink(id, name, name), h("small", "", about(name)))),
  );
}
