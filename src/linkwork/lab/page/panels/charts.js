// The charts of the last ten seconds of playback, and of the whole path in a phase plane.

import { $, axisFor, brief, cleared, colour, element, extent, stroke, withUnit } from "../dom.js";
import { say } from "../words.js";

const CHARTED = 1000; // Ticks.
const MOST_TERMS = 4;

// Of a command's many terms, only the largest of late are shown. They keep their order.
export function withFewTerms(wanted, { names, terms = [] }, rows) {
  const sizeOf = (column) => rows.slice(-300).reduce((sum, row) => sum + Math.abs(row[column]), 0);
  const sized = wanted.filter((name) => terms.includes(name)).map((name) => [sizeOf(names.indexOf(name)), name]);
  const dropped = sized.sort(([a], [b]) => b - a).slice(MOST_TERMS).map(([, name]) => name);
  return wanted.filter((name) => !dropped.includes(name));
}

export class Charts {
  #seen = [];

  constructor(description) {
    this.description = description;
    this.canvases = description.charts.map(({ across, up }) => {
      const canvas = element("canvas");
      canvas.setAttribute("role", "img");
      canvas.setAttribute("aria-label", say("{up} against {across}", { up: up.join(", "), across }));
      return canvas;
    });
    $("charts").replaceChildren(...this.canvases);
  }

  forget() {
    this.#seen = [];
  }

  draw(all) {
    const { charts, names, units, rowsInTick = 1 } = this.description;
    charts.forEach(({ across, up: wanted }, number) => {
      if (!this.canvases[number].clientWidth) return;
      const [{ pen, width, height }, rows] = [cleared(this.canvases[number]), across === "t" ? all.slice(-CHARTED * rowsInTick) : all];
      const up = withFewTerms(wanted, this.description, rows);
      const [xs, ...curves] = [across, ...up].map((name) => names.indexOf(name)).map((n) => rows.map((row) => row[n]));
      const reach = extent(curves.flat());
      this.#seen[number] = Math.max(this.#seen[number] ?? 0, ...reach.map(Math.abs));
      const [[left, right], [low, high]] = [across === "t" ? extent(xs) : axisFor(extent(xs)), axisFor(reach, this.#seen[number])];
      pen.font = "11px system-ui";
      const top = legend(pen, width, up.map((name, n) => (units[name] === units[up[n + 1]] ? name : withUnit(name, units[name])))) + 8;
      const place = (y, n) => [46 + ((xs[n] - left) / (right - left || 1)) * (width - 54), height - 18 - ((y - low) / (high - low)) * (height - 18 - top)];
      curves.forEach((curve, n) => stroke(pen, curve.map(place), colour(`c${n % 4}`), 1));
      const [lowest, highest] = reach[0] === reach[1] ? [] : labelled(low, high);
      pen.fillStyle = colour("soft");
      if (highest) [[highest, top + 6], [lowest, height - 16]].forEach(([text, y]) => pen.fillText(text, 4, y, 40));
      else pen.fillText(brief(reach[0]), 4, place(reach[0], 0)[1] + 4, 40);
      pen.textAlign = "right";
      pen.fillText(`${withUnit(across, units[across])}: ${(xs.some((x) => x !== xs[0]) ? labelled(left, right) : [brief(xs[0])]).join(" … ")}`, width - 8, height - 4);
      this.canvases[number].dataset.range = [low, high];
    });
  }
}

// With the digits that tell them apart.
function labelled(low, high) {
  const digits = Math.min(8, 3 + Math.max(0, Math.floor(Math.log10(Math.abs(high) / (high - low))) || 0));
  return [low, high].map((end) => brief(Math.abs(end) < 1e-4 * (high - low) ? 0 : end, digits));
}

// Returns how far down it reaches.
function legend(pen, width, labels) {
  let [x, y] = [6, 13];
  pen.textAlign = "left";
  labels.forEach((label, n) => {
    const size = pen.measureText(label).width;
    if (n && x + size > width) [x, y] = [6, y + 12];
    pen.fillStyle = colour(`c${n % 4}`);
    pen.fillText(label, x, y);
    x += size + 8;
  });
  return y;
}
