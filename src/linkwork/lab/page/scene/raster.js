// Solids as pixels, by following each pixel's line of sight, as `draw/scene/space/raster.py` does for animations.
// A solid is 16 numbers: its form, centre, three axes and colour. A view is three rows [x, y, z, offset], which give a
// point's pixel across and down, and how near it is.

import { cross, dot } from "./vectors.js";

const GROUPS = [[[0, 1, 2]], [[0, 1], [2]], [[0], [1], [2]]]; // Of a ball, a drum and a cube.
const THINNEST = 0.75;
const LAMP = [-0.398, -0.597, 0.697];
const GLINT = [-0.216, -0.324, 0.921];

export const seen = (view, point) => view.map((row) => dot(row, point) + row[3]);

// The terms in x and y alone are those of its outline, once z is at its best.
function quadric(group, inverse) {
  const term = (i, j) => group.reduce((sum, axis) => sum + inverse[axis][i] * inverse[axis][j], 0);
  const [xz, yz, zz] = [term(0, 2), term(1, 2), term(2, 2) + 1e-10 * (term(0, 0) + term(1, 1))];
  return { xx: term(0, 0) - (xz * xz) / zz, xy: term(0, 1) - (xz * yz) / zz, yy: term(1, 1) - (yz * yz) / zz, xz, yz, zz };
}

// Or nothing, if it has no volume.
function placed(solid, view) {
  const axes = [4, 7, 10].map((first) => {
    const axis = view.map((row) => dot(row, solid.slice(first, first + 3)));
    const stretch = Math.max(1, THINNEST / Math.hypot(...axis));
    return axis.map((each) => each * stretch);
  });
  const volume = dot(axes[0], cross(axes[1], axes[2]));
  if (!(Math.abs(volume) > 1e-6)) return [];
  const inverse = axes.map((_, n) => cross(axes[(n + 1) % 3], axes[(n + 2) % 3]).map((each) => each / volume));
  const groups = GROUPS[solid[0]];
  const reach = [0, 1].map((way) => groups.reduce((sum, group) => sum + Math.hypot(...group.map((n) => axes[n][way])), 0));
  return { centre: seen(view, solid.slice(1, 4)), reach, quadrics: groups.map((group) => quadric(group, inverse)), colour: solid.slice(13) };
}

function light(x, y, z) {
  const size = Math.sqrt(x * x + y * y + z * z);
  const facing = 0.5 + (0.5 * (x * LAMP[0] + y * LAMP[1] + z * LAMP[2])) / size;
  let glint = (x * GLINT[0] + y * GLINT[1] + z * GLINT[2]) / size;
  for (let n = 0; n < 5; n++) glint *= glint;
  return 0.45 + 1.05 * (0.75 * facing * facing + 0.25 * glint);
}

// The samples, `fine` to a pixel, of the part of a canvas that some solids cover.
export class Sheet {
  #canvas = document.createElement("canvas");
  #depths = new Float32Array(0);
  #pixels = new Uint8ClampedArray(0);
  #corner = [0, 0];
  #width = 0;
  #height = 0;

  constructor(fine) {
    this.fine = fine;
  }

  // With a `tint`, they are all of that one colour, and unlit.
  fill(solids, view, size, tint = null) {
    const finer = view.map((row) => row.map((each) => each * this.fine));
    const all = solids.flatMap((solid) => placed(solid, finer));
    const room = size.map((pixels) => Math.ceil(pixels * this.fine));
    const edges = (axis, side) => all.map(({ centre, reach }) => centre[axis] + side * (reach[axis] + 2));
    this.#corner = room.map((most, axis) => this.fine * Math.floor(Math.max(0, Math.min(most, ...edges(axis, -1))) / this.fine));
    [this.#width, this.#height] = room.map((most, axis) => Math.max(0, Math.ceil(Math.min(most, Math.max(...edges(axis, 1)))) - this.#corner[axis]));
    this.#clear(room);
    for (const solid of all) this.#cast(solid, tint);
    return this;
  }

  #clear([width, height]) {
    if (this.#canvas.width !== width || this.#canvas.height !== height || !this.#depths.length) {
      Object.assign(this.#canvas, { width, height });
      [this.#depths, this.#pixels] = [new Float32Array(width * height), new Uint8ClampedArray(4 * width * height)];
    }
    this.#depths.fill(-Infinity, 0, this.#width * this.#height);
    this.#pixels.fill(0, 0, 4 * this.#width * this.#height);
  }

  // A line of sight is inside the solid from where it has entered the last quadric until it leaves the first.
  #cast({ centre, reach, quadrics, colour }, tint) {
    const [left, top] = this.#corner.map((corner, axis) => centre[axis] - corner - 0.5);
    const [depths, pixels, width, [red, green, blue]] = [this.#depths, this.#pixels, this.#width, (tint ?? colour).map((each) => 255 * each)];
    for (let row = Math.max(0, Math.ceil(top - reach[1])); row < Math.min(this.#height, top + reach[1]); row++) {
      const y = row - top;
      let [first, last] = [-reach[0], reach[0]];
      for (const { xx, xy, yy } of quadrics) {
        if (xx < 1e-9) continue;
        const half = Math.sqrt(Math.max(0, xy * xy * y * y - xx * (yy * y * y - 1)));
        [first, last] = [Math.max(first, (-xy * y - half) / xx), Math.min(last, (-xy * y + half) / xx)];
      }
      for (let column = Math.max(0, Math.ceil(left + first)); column < Math.min(width, left + last); column++) {
        const x = column - left;
        let front = Infinity, back = -Infinity, nx = 0, ny = 0, nz = 1;
        for (let n = 0; n < quadrics.length; n++) {
          const { xx, xy, yy, xz, yz, zz } = quadrics[n];
          const across = xx * x + xy * y, down = xy * x + yy * y, middle = -(xz * x + yz * y) / zz;
          const half = Math.sqrt(Math.max(0, 1 - across * x - down * y) / zz);
          if (middle + half < front) (front = middle + half), (nx = across + half * xz), (ny = down + half * yz), (nz = half * zz);
          back = Math.max(back, middle - half);
        }
        const at = row * width + column;
        if (front <= back || centre[2] + front <= depths[at]) continue;
        const lit = tint ? 1 : light(nx, ny, nz), kept = lit < 1 ? lit : 2 - lit, added = lit < 1 ? 0 : 255 * (lit - 1);
        depths[at] = centre[2] + front;
        pixels[4 * at] = red * kept + added;
        pixels[4 * at + 1] = green * kept + added;
        pixels[4 * at + 2] = blue * kept + added;
        pixels[4 * at + 3] = 255;
      }
    }
  }

  // How near the solid at a pixel is, or -Infinity if there is none.
  depthAt(pixel) {
    const [column, row] = this.#corner.map((corner, axis) => Math.floor(pixel[axis] * this.fine) - corner);
    const inside = column >= 0 && column < this.#width && row >= 0 && row < this.#height;
    return inside ? this.#depths[row * this.#width + column] / this.fine : -Infinity;
  }

  paste(pen, style = {}) {
    const [width, height] = [this.#width, this.#height];
    if (!width || !height) return;
    this.#canvas.getContext("2d").putImageData(new ImageData(this.#pixels.subarray(0, 4 * width * height), width, height), 0, 0);
    pen.save();
    Object.assign(pen, style);
    pen.drawImage(this.#canvas, 0, 0, width, height, ...[...this.#corner, width, height].map((each) => each / this.fine));
    pen.restore();
  }
}
