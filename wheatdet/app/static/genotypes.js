import { get } from "./api.js";
import { fill, h, number } from "./dom.js";

/** It fills itself in later, so that nothing waits for the analysis. @param {string} id */
export function genotypesCard(id) {
  const card = h("section", { className: "card", id: "genotypes", hidden: true });
  get(`results/${id}/genotypes`).then((/** @type {Visit[]} */ visits) => {
    if (!visits.length) return;
    const names = visits.map((visit) => h("option", {}, visit.name || "No date"));
    const [choice, body] = [h("select", { ariaLabel: "Site and date" }, names), h("div", "")];
    const show = () => fill(body, about(visits[choice.selectedIndex]));
    choice.selectedIndex = visits.length - 1;
    choice.onchange = show;
    show();
    fill(card, h("h2", "", "Genotypes"), visits.length > 1 && choice, body);
    card.hidden = false;
  }, console.warn);
  return card;
}

/** @param {Visit} visit */
function about({ verdict, heritability, unit, ranking }) {
  /** @param {"th" | "td"} kind @param {string[]} cells */
  const line = (kind, cells) =>
    h(
      "tr",
      "",
      cells.map((cell) => h(kind, "", cell)),
    );
  const lines = ranking.map(([name, plots, mean, , low, high], place) =>
    line("td", [
      `${place + 1}`,
      name,
      `${plots}`,
      number(mean),
      `${number(low)} to ${number(high)}`,
    ]),
  );
  const titles = line("th", ["Rank", "Genotype", "Plots", `${unit}, adjusted`, "95% interval"]);
  return [
    h("p", "", heritability !== null && `Heritability ${heritability.toFixed(2)}. `, verdict),
    lines.length > 0 && h("div", "notes", h("table", "", titles, lines)),
  ];
}
