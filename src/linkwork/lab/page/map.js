// The flip map: coarse at first, and then sharper strip by strip, until the window moves.

import { $ } from "./dom.js";

const SIZES = [32, 64, 128, 256, 512];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class FlipMap {
  #window = { x: 0, y: 0, width: 2 * Math.PI };
  #stale = false;
  #working = false;

  constructor(canvas, session, pick) {
    Object.assign(this, { canvas, session, pen: canvas.getContext("2d") });
    this.pen.clearRect(0, 0, canvas.width, canvas.height);
    let grip = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      grip = { at: this.#under(event), from: [event.clientX, event.clientY], moved: false };
    };
    canvas.onpointermove = (event) => {
      if (!grip || !(grip.moved ||= Math.hypot(event.clientX - grip.from[0], event.clientY - grip.from[1]) > 4)) return;
      const [{ x, y, width }, now] = [this.#window, this.#under(event)];
      this.#move(x + grip.at.x - now.x, y + grip.at.y - now.y, width);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (grip && !grip.moved && event.type === "pointerup") pick(grip.at);
      grip = null;
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.#zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 200)), this.#under(event));
    };
    canvas.ondblclick = (event) => this.#zoom(0.5, this.#under(event));
    canvas.onkeydown = (event) => {
      const [{ x, y, width }, way] = [this.#window, ARROWS[event.key]];
      if (way) this.#move(x + (way[0] * width) / 8, y + (way[1] * width) / 8, width);
      else if ("+=-".includes(event.key)) this.#zoom(event.key === "-" ? 2 : 0.5, { x, y });
      else if (event.key === "Enter") pick({ x, y });
      else return;
      event.preventDefault();
    };
    this.refresh();
  }

  #under({ clientX, clientY }) {
    const [box, { x, y, width }] = [this.canvas.getBoundingClientRect(), this.#window];
    return { x: x + ((clientX - box.left) / box.width - 0.5) * width, y: y - ((clientY - box.top) / box.height - 0.5) * width };
  }

  #zoom(factor, about) {
    const { x, y, width } = this.#window;
    if (width * factor < 1e-8 || width * factor > 30) return;
    this.#move(about.x + (x - about.x) * factor, about.y + (y - about.y) * factor, width * factor);
  }

  // The old picture stands in, stretched, until the new one comes.
  #move(x, y, width) {
    const [old, side] = [this.#window, this.canvas.width];
    const [perUnit, size] = [side / width, (side * old.width) / width];
    this.pen.drawImage(this.canvas, (side - size) / 2 + (old.x - x) * perUnit, (side - size) / 2 - (old.y - y) * perUnit, size, size);
    this.#window = { x, y, width };
    this.refresh();
  }

  async refresh() {
    const [{ x, y, width }, axes] = [this.#window, this.session.description.axes];
    const range = (middle) => [-0.5, 0.5].map((way) => (middle + way * width).toFixed(2 + Math.max(0, -Math.log10(width)))).join(" to ");
    $("window").textContent = `Across, ${axes[0]} is ${range(x)}; up, ${axes[1]} is ${range(y)}.`;
    [this.#stale, this.canvas.dataset.size] = [true, 0];
    if (this.#working) return;
    this.#working = true;
    while (this.#stale && !this.session.closed) {
      this.#stale = false;
      await this.#sharpen().catch((error) => this.session.closed || this.session.onerror(error));
    }
    this.#working = false;
  }

  async #sharpen() {
    for (const size of SIZES) {
      for (let first = 0; first < size; ) {
        const bytes = await (await this.session.ask({ do: "strip", ...this.#window, size, first })).arrayBuffer();
        const strip = await createImageBitmap(new ImageData(new Uint8ClampedArray(bytes), size), { imageOrientation: "flipY" });
        if (this.#stale || this.session.closed) return;
        const [side, pixel] = [this.canvas.width, this.canvas.width / size];
        first += strip.height;
        this.pen.imageSmoothingEnabled = false;
        this.pen.drawImage(strip, 0, side - first * pixel, side, strip.height * pixel);
      }
      this.canvas.dataset.size = size;
    }
  }
}
