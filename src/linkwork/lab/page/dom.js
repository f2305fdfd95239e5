// Small helpers for the page. Text is only ever added as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const pressed = (id) => $(id).getAttribute("aria-pressed") === "true";
export const press = (id, down) => $(id).setAttribute("aria-pressed", down);

// A screen reader would read the same text again.
export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

// In pixels, so with y down.
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const clamp = (x, low, high) => Math.min(high, Math.max(low, x));
export const between = (a, b) => a.map((at, axis) => (at + b[axis]) / 2);
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export function brief(number, digits = 3) {
  const rounded = Number(number.toPrecision(digits));
  return rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

// The largest of 1, 2 and 5 times a power of ten that is no larger.
export function roundBelow(size) {
  const power = 10 ** Math.floor(Math.log10(size));
  return power * (size >= 5 * power ? 5 : size >= 2 * power ? 2 : 1);
}

// An axis for these values, wide enough that rounding, or what is left of a motion as large as `seen`, looks still.
export function axisFor([low, high], seen = 0) {
  const size = Math.max(Math.abs(low), Math.abs(high), seen);
  const lacking = Math.max(0, (size < 1e-11 ? 2 : 1e-3 * size) - (high - low));
  return size < 1e-11 ? [-1, 1] : [low - lacking / 2, high + lacking / 2];
}

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const withUnit = (name, unit) => (unit ? `${name} (${unit.replaceAll("*", "·").replaceAll("^2", "²")})` : name);

// An empty canvas that is as sharp as the screen, to be drawn on in CSS pixels.
export function cleared(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";
  return { pen, width, height };
}

// A long line is drawn far faster if it is one pixel wide.
export function stroke(pen, points, style, width) {
  pen.beginPath();
  let joined = false;
  for (const [x, y] of points) {
    pen[joined ? "lineTo" : "moveTo"](x, y);
    joined = Number.isFinite(x + y);
  }
  Object.assign(pen, { strokeStyle: style, lineWidth: width });
  pen.stroke();
}

// Of those that are finite, or else zero.
export function extent(numbers) {
  let [low, high] = [Infinity, -Infinity];
  for (const x of numbers) if (Number.isFinite(x)) [low, high] = [Math.min(low, x), Math.max(high, x)];
  return low <= high ? [low, high] : [0, 0];
}
