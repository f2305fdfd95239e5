// The stages of a loop, with their values now.

import { $, element, withUnit } from "../dom.js";
import { say } from "../words.js";
import { withFewTerms } from "./charts.js";

const TITLES = { measure: say("Measure"), decide: say("Decide"), act: say("Act"), result: say("Result") };

// Returns the function that fills them in.
export function stages(description) {
  const { stages: wanted = {}, saturations = [], names, units } = description;
  const boxes = Object.keys(wanted).map(() => element("li"));
  $("stages").replaceChildren(...boxes);
  function line(name, row) {
    const valueOf = (each) => row[names.indexOf(each)];
    if (saturations.indexOf(name) > 0) return ""; // One line speaks for them all.
    const limited = saturations.some(valueOf) ? say("yes") : say("no");
    const texts = name === saturations[0] ? [say("at its limit"), limited] : [withUnit(name, units[name]), valueOf(name).toFixed(3)];
    const reading = element("output", {}, texts[1]);
    reading.setAttribute("aria-live", "off");
    return element("div", {}, element("span", {}, texts[0]), reading);
  }
  return (rows) =>
    Object.entries(wanted).forEach(([stage, shown], n) => {
      boxes[n].replaceChildren(element("b", {}, TITLES[stage]), ...withFewTerms(shown, description, rows).map((name) => line(name, rows.at(-1))));
    });
}
