"""The lab's view of the learner at work."""

import functools

import numpy as np

from linkwork.draw.recording import Recording
from linkwork.lab.clips import Chapter, Film
from linkwork.lab.session import Chart
from linkwork.lab.views import View, played
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.studies.jump import kimura, study
from linkwork.studies.jump.original import learner

_PAUSE = 0.08


def view(own: Scenario | None) -> View:
    return View("Jumper", played(_film))


def _film() -> Film:
    """Each jump that the paper's learner adopts, one after the other."""
    model = study.MODELS["exact"]
    pupil = learner.Learner((1, 1, 1), (1, 1, 1))
    learner.teach([pupil], model.trials, model.pi)
    chapters, parts, begins = [], [], 0.0
    for trials, judged in pupil.history:
        jump = model.jump(judged.gains).recording
        gains = dict(zip(kimura.GAINS, judged.gains, strict=True))
        learned = {"trials": trials, "take-off speed": judged.vy * judged.jumped}
        parts.append({**jump.columns, "t": jump["t"] + begins} | {k: x + 0 * jump["t"] for k, x in learned.items()})
        errors = f"posture error {judged.posture:.0f}°, direction error {judged.direction:.2f}, {judged.vy:.2f} m/s up"
        note = f"Trial {trials}, gains {kimura.spelt(judged.gains)}: {errors if judged.jumped else 'no take-off'}."
        chapters.append(Chapter(begins, note, functools.partial(open_scenario, "jump", gains)))
        begins += jump["t"][-1] + _PAUSE
    recording = Recording(jump.system, {name: np.concatenate([each[name] for each in parts]) for name in parts[0]})
    charts = [Chart(across="trials", up=["take-off speed"])]
    charts += [Chart(across="t", up=up) for up in (["tau1", "tau2", "tau3"], ["ground_force"])]
    return Film("Kimura's body learns to jump", recording, 0.2, charts, chapters)
