// One view under way. A subclass has its `description`, and `ask`, which answers the orders of `lab/orders.py`.

export class Session {
  #waiting = new Map();
  #busy = false;
  closed = false;

  get idle() {
    return !this.#busy;
  }

  // Orders that give a frame go one at a time, and a newer one on the same topic takes the place of one that waits.
  // The promise is of the error that refused it, of null if it was obeyed, and of undefined if it was dropped.
  tell(order, topic = order.do) {
    return new Promise((settle) => {
      this.#waiting.get(topic)?.settle();
      this.#waiting.delete(topic);
      this.#waiting.set(topic, { order, settle });
      if (!this.#busy) this.#work();
    });
  }

  async #work() {
    this.#busy = true;
    for (const [topic, { order, settle }] of this.#waiting) {
      this.#waiting.delete(topic);
      if (this.closed) break;
      try {
        const frame = await this.ask(order);
        if (!this.closed) this.onframe(frame, order);
        settle(null);
      } catch (error) {
        settle(error);
      }
    }
    this.#busy = false;
  }

  close() {
    this.closed = true;
  }
}
