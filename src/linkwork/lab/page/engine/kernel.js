// Runs a kernel of `solve/backends/portable.py`. Workers are given this class as text, so it uses nothing outside itself.

export class Kernel {
  static async load(described) {
    const module = await WebAssembly.compile(described.code);
    const kernel = new Kernel(described);
    const env = {};
    for (const { name, kind } of WebAssembly.Module.imports(module)) env[name] = kernel.#imported(name, kind);
    kernel.entry = (await WebAssembly.instantiate(module, { env })).exports.kernel;
    return kernel;
  }

  // In order, the memory holds the code's constants, the stack, the buffers' addresses, the lane, and the buffers.
  constructor({ lane, rows, buffers, fixed, results }) {
    Object.assign(this, { lane: new Float64Array(lane), rows, buffers, results, places: {} });
    this.memory = new WebAssembly.Memory({ initial: 1 });
    this.table = 2 ** 20;
    this.first = this.table / 8 + buffers.length;
    this.free = this.first + this.lane.length;
    this.#reserve(this.free);
    for (const [name, bytes] of Object.entries(fixed)) this.free = this.#place(name, new Float64Array(bytes), this.free);
  }

  #imported(name, kind) {
    if (kind === "memory") return this.memory;
    if (kind === "global") return new WebAssembly.Global({ value: "i32", mutable: true }, this.table);
    if (kind === "table") return new WebAssembly.Table({ initial: 1, element: "anyfunc" });
    const lacking = {
      fmod: (a, b) => a % b,
      remainder(a, b) {
        const [rest, size] = [Math.abs(a % (2 * b)), Math.abs(b)];
        return Math.sign(a) * (rest <= size / 2 ? rest : rest < 1.5 * size ? rest - size : rest - 2 * size);
      },
      // By the series of positive terms, which loses nothing to cancellation.
      erf(x) {
        if (!(Math.abs(x) < 6)) return Math.sign(x);
        let sum = 0;
        for (let [term, n] = [x, 3]; sum + term !== sum; term *= (2 * x * x) / n, n += 2) sum += term;
        return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
      },
    };
    return lacking[name] ?? Math[name];
  }

  #reserve(doubles) {
    if (doubles <= this.doubles?.length) return;
    this.memory.grow(Math.max(0, Math.ceil((8 * doubles - this.memory.buffer.byteLength) / 65536)));
    [this.doubles, this.addresses] = [new Float64Array(this.memory.buffer), new Uint32Array(this.memory.buffer, this.table)];
  }

  #place(name, numbers, at) {
    this.#reserve(at + numbers.length);
    this.doubles.set(numbers, (this.places[name] = at));
    if (this.buffers.includes(name)) this.addresses[this.buffers.indexOf(name)] = 8 * at;
    return at + numbers.length;
  }

  // The lane, and the buffers that are the caller's `own`, are changed in place.
  run(lane, own) {
    let at = this.free;
    for (const name in own) at = this.#place(name, own[name], at);
    this.doubles.set(lane, this.first);
    this.entry(8 * this.first, this.table);
    lane.set(this.doubles.subarray(this.first, this.first + lane.length));
    for (const name in own) own[name].set(this.doubles.subarray(this.places[name], this.places[name] + own[name].length));
  }

  // For a kernel that is a function of one row.
  evaluate(argument0) {
    const result = new Float64Array(this.results);
    this.run(this.lane, { argument0, result });
    return result;
  }
}
