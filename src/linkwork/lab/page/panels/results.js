// The results of a film's chapters. Each stays once it has been played, and a click plays it again.

import { $, element } from "../dom.js";
import { chosen } from "../words.js";

export class Results {
  #rows;

  constructor(film, seek) {
    const { columns = [], chapters = [] } = film ?? {};
    this.#rows = chapters.map(({ result, met }, number) => {
      const cells = result.map((text, n) => {
        const [className, mark] = { true: ["met", " ✓"], false: ["missed", " ✗"] }[met[n]] ?? ["", ""];
        return element("td", { className }, chosen(text) + mark);
      });
      const onkeydown = (event) => event.key === "Enter" && seek(number);
      return element("tr", { hidden: true, tabIndex: 0, onclick: () => seek(number), onkeydown }, ...cells);
    });
    const titles = element("tr", {}, ...columns.map((title) => element("th", {}, chosen(title))));
    $("results").replaceChildren(element("thead", {}, titles), element("tbody", {}, ...this.#rows));
    $("results").hidden = !film;
    Object.assign($("next"), { hidden: !film, onclick: () => film && seek(this.chapter + 1) });
  }

  reach(chapter, ended) {
    this.chapter = chapter;
    this.#rows.forEach((row, number) => {
      if (row.cells.length && (number < chapter || ended)) row.hidden = false;
      row.toggleAttribute("aria-current", number === chapter);
    });
  }
}
