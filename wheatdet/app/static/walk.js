// The picture of a whole walk. Each part leads to the photo or the frame that answers for it.
import { get } from "./api.js";
import { fill, h, many, svg, toast } from "./dom.js";

/** @param {Walk} walk @param {string} key of the picture that is open @param {(key: string) => void} open */
function drawWalk({ url, size: [width, height], parts }, key, open) {
  const shapes = parts.map(({ item, outlines }) => {
    const name = item.name.split("/").pop();
    const shape = svg(
      "path",
      {
        d: outlines.map((outline) => `M${outline.join("L")}Z`).join(""),
        class: `${item.key === key ? "open" : ""} ${item.checked ? "checked" : item.status}`,
        role: "button",
        "aria-label": name ?? "",
      },
      svg("title", {}, `${name}: ${many(item.heads ?? 0, "head")}. ${item.note}`),
    );
    shape.onclick = () => open(item.key);
    return shape;
  });
  const frame = {
    viewBox: `0 0 ${width} ${height}`,
    role: "group",
    "aria-label": "The whole walk",
  };
  return svg("svg", frame, svg("image", { href: url, width, height }), shapes);
}

/** @param {(key: string) => string} address @param {(key: string) => void} open */
export function walkPicture(address, open) {
  const element = h("div", "walk");
  let [asked, drawn] = ["", ""];

  /** It reads every photo, so an edit of a head does not ask for it again. @param {View} view */
  async function show({ item, walk }) {
    const wanted = `${item.key} ${item.status} ${item.checked} ${Boolean(walk)}`;
    if (wanted === asked) return;
    asked = wanted;
    if (walk !== drawn) fill(element, walk && h("small", "", "Drawing the walk…"));
    drawn = walk ?? "";
    const found = walk && (await get(`${address(item.key)}/walk`).catch(toast));
    if (found && asked === wanted) fill(element, drawWalk(found, item.key, open));
  }
  return { element, show };
}
