// What stands beside the scene: charts, sliders and the stages of a loop.

import { $, brief, cleared, colour, element, extent, stroke, withUnit } from "./dom.js";

const FEW = 12;
const CHARTED = 1000;

// Returns the function that draws them.
export function charts({ charts: wanted, names, units }) {
  const canvases = wanted.map(({ across, up }) =>
    element("canvas", { role: "img", ariaLabel: `${up.join(", ")} against ${across}` }),
  );
  $("charts").replaceChildren(...canvases);
  return (all) =>
    wanted.forEach(({ across, up }, number) => {
      const [{ pen, width, height }, rows] = [cleared(canvases[number]), across === "t" ? all.slice(-CHARTED) : all];
      const [xs, ...curves] = [across, ...up].map((name) => names.indexOf(name)).map((n) => rows.map((row) => row[n]));
      const [[left, right], [low, high]] = [extent(xs), extent(curves.flat())];
      const place = (y, n) => [
        48 + ((xs[n] - left) / (right - left || 1)) * (width - 56),
        height - 18 - ((y - low) / (high - low || 1)) * (height - 42),
      ];
      let x = 8;
      Object.assign(pen, { font: "11px system-ui", textAlign: "left" });
      curves.forEach((curve, n) => {
        const label = n === up.length - 1 ? withUnit(up[n], units[up[n]]) : up[n];
        stroke(pen, curve.map(place), (pen.fillStyle = colour(`c${n % 4}`)), 1);
        pen.fillText(label, x, 14);
        x += pen.measureText(label).width + 10;
      });
      pen.fillStyle = colour("soft");
      pen.fillText(brief(high), 4, 30, 42);
      pen.fillText(brief(low), 4, height - 16, 42);
      pen.textAlign = "right";
      pen.fillText(`${withUnit(across, units[across])}: ${brief(left)} to ${brief(right)}`, width - 8, height - 4);
    });
}

function slider({ name, unit, value, low, high }, change) {
  const range = element("input", { type: "range", min: low, max: high, step: "any", value, ariaLabel: name });
  const box = element("input", { type: "number", step: "any", value: brief(value), ariaLabel: `${name}, exactly` });
  const ask = (wanted) =>
    change({ do: "set", name, value: wanted }, (accepted) => {
      if (accepted) value = wanted;
      else [range.value, box.value] = [value, brief(value)];
    });
  range.oninput = () => ask(Number((box.value = brief(range.valueAsNumber))));
  box.onchange = () => box.value === "" || ask((range.valueAsNumber = box.valueAsNumber));
  return element("div", { className: "slider" }, withUnit(name, unit), range, box);
}

// Many sliders are folded up by the first part of their names.
export function sliders({ sliders: all = [] }, change) {
  const made = (group) => group.map((each) => slider(each, change));
  if (all.length <= FEW) return $("sliders").replaceChildren(...made(all));
  const groups = [...Map.groupBy(all, ({ name }) => (name.includes(".") ? name.split(".")[0] : "general"))];
  const folds = groups
    .sort(([, a], [, b]) => b[0].first - a[0].first)
    .map(([title, group], place) =>
      element("details", { open: (group[0].first || !place) && group.length <= FEW }, element("summary", {}, title), ...made(group)),
    );
  $("sliders").replaceChildren(...folds);
}

// Returns the function that fills in their values.
export function stages({ stages: wanted = {}, names, units }) {
  const readings = [];
  const line = (name) => {
    readings.push([element("output", { ariaLive: "off" }), names.indexOf(name)]);
    return element("div", {}, element("span", {}, withUnit(name.replace(/.*\.saturated$/, "saturated"), units[name])), readings.at(-1)[0]);
  };
  $("stages").replaceChildren(
    ...Object.entries(wanted).map(([title, shown]) => element("li", {}, element("b", {}, title), ...shown.map(line))),
  );
  return (row) => readings.forEach(([output, column]) => (output.value = row[column].toFixed(3)));
}
