// A slider and a box for each value. The few that matter are in view, and the rest are folded away.

import { $, brief, element, withUnit } from "../dom.js";
import { say } from "../words.js";
import { quantity } from "./quantity.js";

const FEW = 12;

class Slider {
  // `change` promises an error, null if it was accepted, or undefined if a newer value took its place.
  constructor(described, known, change) {
    const { name, unit, low, high } = Object.assign(this, described, { known, change });
    this.range = element("input", { type: "range", min: low, max: high, step: "any" });
    this.box = element("input", { type: "text", spellcheck: false, autocapitalize: "off", enterKeyHint: "done" });
    this.message = element("p");
    this.range.setAttribute("aria-label", name);
    this.box.setAttribute("aria-label", say("{name}, exactly", { name }));
    this.message.setAttribute("role", "alert");
    this.row = element("div", { className: "slider" }, element("span", {}, withUnit(name, unit)), this.range, this.box, this.message);
    this.range.oninput = () => this.#ask(Math.min(high, Math.max(low, Number((this.box.value = brief(this.range.valueAsNumber))))));
    this.box.onchange = () => this.type(this.box.value);
    this.box.onkeydown = ({ key }) => key === "Enter" && this.box.blur();
    this.show();
  }

  show() {
    [this.range.value, this.box.value] = [this.value, brief(this.value, 5)];
    this.row.classList.toggle("changed", this.value !== this.own);
  }

  // Promises the words that refused it, if any did.
  async type(text) {
    try {
      return await this.#ask(this.#checked(quantity(text, this.unit, this.known)), true);
    } catch (error) {
      return this.#refuse(error);
    }
  }

  #checked(value) {
    const { least, most } = this;
    if (value < least) throw new Error(least > 0 && least < 1e-200 ? say("It must be above zero.") : say("It must be at least {least}.", { least: brief(least) }));
    if (value > most) throw new Error(brief(most) < value ? say("It must be at most {most}.", { most: brief(most) }) : say("It must be below {most}.", { most: brief(most) }));
    return value;
  }

  async #ask(value, typed = false) {
    const error = await this.change(this.name, value);
    if (error) return this.#refuse(error);
    this.message.textContent = "";
    this.row.classList.toggle("changed", this.value !== this.own);
    return void (typed && this.show());
  }

  #refuse({ message }) {
    this.show();
    return (this.message.textContent = message);
  }
}

export class Sliders {
  constructor({ sliders = [], knownUnits }, change) {
    const all = sliders.map((each) => new Slider(each, knownUnits, change));
    this.byName = new Map(all.map((each) => [each.name, each]));
    $("sliders").replaceChildren(...all.filter(({ first }) => first).map(({ row }) => row));
    const rest = all.filter(({ first }) => !first);
    $("more").replaceChildren(...(rest.length ? [fold(say("More values"), rest.length > FEW ? grouped(rest) : rest.map(({ row }) => row))] : []));
  }

  accept(name, value) {
    if (this.byName.has(name)) this.byName.get(name).value = value;
  }

  get changed() {
    return [...this.byName.values()].filter(({ value, own }) => value !== own).map(({ name, value }) => [name, value]);
  }

  // Promises the refusals. Those have a second try, since the sizes of a linkage may fit only together.
  async typeAll(texts, again = true) {
    const refused = [];
    for (const [name, text] of Object.entries(texts)) {
      const refusal = this.byName.has(name) ? await this.byName.get(name).type(text) : say("There is no such value here.");
      if (refusal) refused.push([name, refusal]);
    }
    if (again && refused.length) return this.typeAll(Object.fromEntries(refused.map(([name]) => [name, texts[name]])), false);
    return refused.map(([name, refusal]) => `${name.slice(0, 60)}: ${refusal}`);
  }
}

const fold = (title, rows) => element("details", {}, element("summary", {}, title), ...rows);

// By the first part of their names.
function grouped(sliders) {
  const groups = new Map();
  for (const { name, row } of sliders) {
    const title = name.includes(".") ? name.split(".")[0] : say("general");
    groups.set(title, [...(groups.get(title) ?? []), row]);
  }
  return [...groups].map(([title, rows]) => fold(title, rows));
}
