// A member and its twins, under way, as `lab/runner.py` has them on the server.

import { say } from "../words.js";

export class Runner {
  // A fixed step that suits the scenario may not suit the user's changes. So after one, it is `checked`.
  constructor(members, checked) {
    const { stepping } = (this.loop = members[0].loop).kernels;
    Object.assign(this, { members, checked, ownStep: stepping.lane[stepping.rows["(dt)"]] });
  }

  copy(count = this.members.length) {
    return new Runner(this.members.slice(0, count).map((each) => each.copy()), this.checked);
  }

  get lead() {
    return this.members[0];
  }

  get shortenedStep() {
    return this.lead.get("(dt)") < this.ownStep ? this.lead.get("(dt)") : null;
  }

  get ending() {
    const { lead, loop } = this;
    return lead.goesOn ? null : { outcome: lead.outcome, event: lead.failed ? null : loop.events[lead.get("(cause)")] };
  }

  step() {
    const { period } = this.loop;
    if (!this.checked || !this.ownStep) return this.members.forEach((each) => each.advance(period));
    let [dt, error] = [2 * this.lead.get("(dt)"), Infinity];
    do error = this.#errorWith((dt /= 2));
    while (!(error <= 1) && period / dt <= this.loop.mostSteps / 4);
    for (const member of this.members) {
      member.setStep(dt);
      member.advance(period);
      if (error < 0.01 && dt < this.ownStep) member.setStep(2 * dt);
    }
    if (error > 1e3) this.lead.write([["(phase)", Object.keys(this.loop.outcomes).find((key) => this.loop.outcomes[key] === "UNSTABLE")]]);
  }

  #errorWith(dt) {
    const { period, rtol, atol } = this.loop;
    const [fine, coarse] = [dt / 2, dt].map((step) => {
      const trial = this.lead.copy();
      trial.setStep(step);
      trial.advance(period);
      return trial.x.map((each) => (trial.failed ? NaN : each));
    });
    return Math.max(...fine.map((each, n) => Math.abs(each - coarse[n]) / (rtol * Math.abs(each) + atol)));
  }

  // Refuse values with which it could not go on.
  requireSound() {
    const trial = this.copy(1);
    trial.lead.write([["(max_steps)", this.loop.mostSteps + Math.round(this.loop.period / (this.ownStep || Infinity))]]);
    trial.step();
    if (trial.lead.outcome === "UNDEFINED") throw new Error(say("With that value the equations would have no solution."));
    if (trial.lead.broken) throw new Error(say("With that value the motion would be too fast or too stiff to follow here."));
  }
}
