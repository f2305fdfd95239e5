// Small helpers for the page. Text is only ever added as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const brief = (number) => String(Number(number.toPrecision(3)));
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const withUnit = (name, unit) => (unit ? `${name} (${unit.replaceAll("*", "·").replace("^2", "²")})` : name);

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
  for (const point of points) pen.lineTo(...point);
  Object.assign(pen, { strokeStyle: style, lineWidth: width });
  pen.stroke();
}

export function extent(numbers) {
  return numbers.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);
}
