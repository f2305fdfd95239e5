// One view's session on the server.

const JSON_TYPE = { "content-type": "application/json" };

async function post(path, body, keepalive = false) {
  const reply = await fetch(path, { method: "POST", headers: JSON_TYPE, body: JSON.stringify(body), keepalive }).catch(
    () => Promise.reject(new Error("The lab does not answer. Start it again with: linkwork lab")),
  );
  const isJson = reply.headers.get("content-type")?.startsWith("application/json");
  if (!reply.ok) throw new Error(isJson ? (await reply.json()).error : `The lab failed (${reply.status}).`);
  return isJson ? reply.json() : reply.blob();
}

export class Session {
  #key;
  #waiting = new Map();
  #busy = false;
  closed = false;

  static async open(view) {
    const { key, description } = await post("sessions", { view });
    return Object.assign(new Session(key), { description });
  }

  constructor(key) {
    this.#key = key;
  }

  // For work that may go on beside the motion.
  ask(order) {
    return post(`sessions/${this.#key}`, order);
  }

  get idle() {
    return !this.#busy;
  }

  // Orders that give a frame go one at a time, and a newer one on the same topic takes the place of one that waits.
  // `settled` is told whether it was accepted.
  async tell(order, topic = order.do, settled = () => {}) {
    this.#waiting.set(topic, [order, settled]);
    if (this.#busy) return;
    this.#busy = true;
    for (const [key, [next, done]] of this.#waiting) {
      this.#waiting.delete(key);
      if (this.closed) break;
      try {
        const frame = await this.ask(next);
        done(true);
        if (!this.closed) this.onframe(frame, next);
      } catch (error) {
        done(false);
        if (!this.closed) this.onerror(error, next);
      }
    }
    this.#busy = false;
  }

  close() {
    if (!this.closed) post(`sessions/${this.#key}`, { do: "close" }, true).catch(() => {});
    this.closed = true;
  }
}
