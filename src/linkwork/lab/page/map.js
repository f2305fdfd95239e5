// The flip map: coarse at first, and then sharper strip by strip, until the window moves or a value changes.

import { $, ARROWS, between, distance, setText } from "./dom.js";
import { say } from "./words.js";

const SIZES = [32, 64, 128, 256, 512];
const WHOLE = { x: 0, y: 0, width: 2 * Math.PI };
const isAllowed = ({ x, y, width }) => Math.hypot(x, y) < 900 && width >= 1e-8 && width <= 30;

export class FlipMap {
  #window = WHOLE;
  #pointers = new Map();
  #press = null; // Where a press began, for as long as it may be a click.
  #drawn = { size: 0, rows: 0 }; // The picture under way, from the bottom up. Above that is the one before.
  #stale = false;
  #working = false;
  #closed = false;

  constructor(canvas, session, pick, moved) {
    Object.assign(this, { canvas, session, pick, moved, pen: canvas.getContext("2d") });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, this.#share(event));
      this.#press = this.#pointers.size === 1 ? [event.clientX, event.clientY] : null;
    };
    canvas.onpointermove = (event) => this.#pointers.has(event.pointerId) && this.#pull(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (this.#press && event.type === "pointerup") this.#release(this.#share(event));
      this.#pointers.delete(event.pointerId);
      this.#press = null;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 200)), this.#share(event));
    };
    canvas.onkeydown = (event) => !event.ctrlKey && !event.metaKey && this.#hear(event.key) && event.preventDefault();
    for (const button of $("map-zoom").children) button.onclick = () => this.#hear(button.value);
    this.begin();
  }

  close() {
    this.#closed = true;
  }

  get isWhole() {
    return this.#window === WHOLE;
  }

  // As text, for a link.
  get place() {
    return Object.values(this.#window).map((each) => Number(each.toPrecision(13))).join(",");
  }

  goTo(place) {
    const [x, y, width] = place.split(",").map(Number);
    return this.#move({ x, y, width });
  }

  // Of the side, from the centre, to the right and up.
  #share({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return [(clientX - box.left) / box.width - 0.5, 0.5 - (clientY - box.top) / box.height];
  }

  // The pendulum is the one that the pixel on show was made from.
  #release(share) {
    const [{ x, y, width }, { size, rows }] = [this.#window, this.#drawn];
    const shown = (share[1] + 0.5) * size < rows ? size : size / 2;
    const [across, up] = shown < SIZES[0] ? share : share.map((each) => (Math.floor(each * shown) + 0.5) / shown);
    this.pick({ x: x + across * width, y: y + up * width });
  }

  // One pointer pans, and two pinch.
  #pull(event) {
    if (this.#press && distance(this.#press, [event.clientX, event.clientY]) <= 4) return;
    const [before, now] = [this.#pointers.get(event.pointerId), this.#share(event)];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.#pointers.set(event.pointerId, now);
    this.#press = null;
    if (other) this.#zoom((distance(before, other) + 1e-3) / (distance(now, other) + 1e-3), between(before, other), between(now, other));
    else this.#zoom(1, before, now);
  }

  #hear(key) {
    if (key in ARROWS) this.#zoom(1, [ARROWS[key][0] / 8, -ARROWS[key][1] / 8], [0, 0]);
    else if (["+", "=", "-"].includes(key)) this.#zoom(key === "-" ? 2 : 0.5, [0, 0]);
    else if (key === "Home") this.#move(WHOLE);
    else if (key === "Enter") this.#release([0, 0]);
    else return false;
    return true;
  }

  // What was at `from` comes to `to`.
  #zoom(factor, from, to = from) {
    const { x, y, width } = this.#window;
    this.#move({ x: x + (from[0] - to[0] * factor) * width, y: y + (from[1] - to[1] * factor) * width, width: width * factor });
  }

  // The old picture stands in, stretched, until the new one comes.
  #move(window) {
    if (!isAllowed(window)) return false;
    const [old, side] = [this.#window, this.canvas.width];
    const [perUnit, size] = [side / window.width, (side * old.width) / window.width];
    this.pen.globalCompositeOperation = "copy";
    this.pen.drawImage(this.canvas, (side - size) / 2 + (old.x - window.x) * perUnit, (side - size) / 2 - (old.y - window.y) * perUnit, size, size);
    this.pen.globalCompositeOperation = "source-over";
    this.#window = window;
    this.#refresh();
    this.moved();
    return true;
  }

  // For other values, of which the old picture says nothing.
  begin() {
    this.pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.#refresh();
  }

  async #refresh() {
    const [{ x, y, width }, [across, up]] = [this.#window, this.session.description.axes];
    const ends = (middle) => [-0.5, 0.5].map((way) => (middle + way * width).toFixed(2 + Math.max(0, -Math.log10(width))));
    const [[left, right], [bottom, top]] = [ends(x), ends(y)];
    setText("window", say("Across, {across} is {left} to {right}; up, {up} is {bottom} to {top}.", { across, up, left, right, bottom, top }));
    setText("map-problem", "");
    [this.#stale, this.#drawn, this.canvas.dataset.size] = [true, { size: 0, rows: 0 }, 0];
    if (this.#working) return;
    this.#working = true;
    while (this.#stale && !this.#closed) {
      this.#stale = false;
      await this.#sharpen().catch(({ message }) => this.#stale || this.#closed || setText("map-problem", message));
    }
    this.#working = false;
  }

  async #sharpen() {
    for (const size of SIZES) {
      for (let first = 0; first < size; ) {
        const bytes = await (await this.session.ask({ do: "strip", ...this.#window, size, first })).arrayBuffer();
        const strip = await createImageBitmap(new ImageData(new Uint8ClampedArray(bytes), size), { imageOrientation: "flipY" });
        if (this.#stale || this.#closed) return;
        const [side, pixel] = [this.canvas.width, this.canvas.width / size];
        first += strip.height;
        this.pen.imageSmoothingEnabled = false;
        this.pen.drawImage(strip, 0, side - first * pixel, side, strip.height * pixel);
        this.#drawn = { size, rows: first };
      }
      this.canvas.dataset.size = size;
    }
  }
}
