"""The lab's view of the learner at work."""

# ruff: noqa: RUF001  # Japanese has its own brackets and colons.

import functools
from dataclasses import replace

import numpy as np

from linkwork.arrays import Floats
from linkwork.draw.recording import Recording
from linkwork.lab.clips import Chapter, Film
from linkwork.lab.guide import Guide, Words
from linkwork.lab.panels import Chart
from linkwork.lab.views import View, played
from linkwork.model.scene import Shape
from linkwork.scenario.loading import Scenario, open_scenario
from linkwork.studies.jump import kimura, study
from linkwork.studies.jump.flight import flight
from linkwork.studies.jump.original.learner import DIRECTION_GOAL, POSTURE_GOAL, SPEED_GOAL, Judged, Learner, teach

# The picture stands still before and after each jump, for these many of the viewer's seconds.
_SPEED, _BEFORE, _AFTER = 0.2, 0.75, 2.5
_FORCES = ("tau1", "tau2", "tau3", "ground_force")
_COLUMNS = [
    Words(en="Trial", ja="試行"),
    Words(en="Gains P/D: ankle, knee, hip", ja="ゲイン P/D（足首・膝・股関節）"),
    Words(en=f"Posture error (goal: under {POSTURE_GOAL:g}°)", ja=f"姿勢の誤差（目標 {POSTURE_GOAL:g}° 未満）"),
    Words(en=f"Direction error (goal: under {DIRECTION_GOAL:g})", ja=f"方向の誤差（目標 {DIRECTION_GOAL:g} 未満）"),
    Words(en=f"Upward speed (goal: over {SPEED_GOAL:g} m/s)", ja=f"上向きの速さ（目標 {SPEED_GOAL:g} m/s 超）"),
]
_GUIDE = Guide(
    to_try=Words(
        en="Watch the learner change six feedback gains until a jump meets all three goals of Kimura's paper. "
        "Click a row of the table to see that jump again.",
        ja="木村の論文の三つの目標をすべて満たすまで、六つのフィードバックゲインを学習していく様子をご覧ください。"
        "表の行をクリックすると、その跳躍をもう一度再生します。",
    ),
    to_look_for=Words(
        en="At take-off the body should be straight (posture), go up and not sideways (direction), and be fast. "
        "The paper stops there. The flight is computed with the joints locked, until the body touches the ground.",
        ja="離地の瞬間に、体が伸びているか（姿勢）、真上に向かっているか（方向）、十分に速いかに注目してください。"
        "論文が扱うのは離地までです。空中の動きは、関節を固定したものとして着地まで計算しています。",
    ),
)


def view(own: Scenario | None) -> View:
    return View("Jumper", played(film))


def film() -> Film:
    """Each jump that the paper's learner adopts, one after the other."""
    model, pupil = study.MODELS["exact"], Learner((1, 1, 1), (1, 1, 1))
    teach([pupil], model.trials, model.pi)
    chapters, parts, begins = [], [], 0.0
    for trials, judged in pupil.history:
        jump = _whole(push := model.jump(judged.gains).recording)
        learned = {"trials": trials, "take-off speed": judged.vy}
        parts.append(jump | {"t": jump["t"] + begins} | {name: x + 0 * jump["t"] for name, x in learned.items()})
        chapters.append(_chapter(begins, trials, judged))
        begins = parts[-1]["t"][-1]
    scene = [shape for shape in push.system.scene if shape.kind not in ("pivot", "trace")]
    body = replace(push.system, scene=(*scene, Shape("marker", ("com_x", "com_y"), colour="#D55E00")))
    recording = Recording(body, {name: np.concatenate([each[name] for each in parts]) for name in parts[0]})
    charts = [Chart(across="trials", up=["take-off speed"])]
    charts += [Chart(across="t", up=up) for up in (["tau1", "tau2", "tau3"], ["ground_force"])]
    return Film("Kimura's body learns to jump", recording, _SPEED, charts, chapters, _GUIDE, _COLUMNS, _ending(pupil))


def _whole(push: Recording) -> dict[str, Floats]:
    """The push and the flight, between two pauses."""
    flown = flight(push)
    flown |= dict.fromkeys(_FORCES, 0 * flown["t"])
    jump = {name: np.pad(np.append(push[name], column), 1, mode="edge") for name, column in flown.items()}
    jump["t"][1:] += _BEFORE * _SPEED
    jump["t"][-1] += _AFTER * _SPEED
    return jump


def _chapter(begins: float, trials: int, judged: Judged) -> Chapter:
    gains, met = kimura.spelt(judged.gains), sum(judged.goals_met)
    note = Words(
        en=f"Trial {trials}, with the gains {gains}, meets {met} of the 3 goals.",
        ja=f"{trials} 回目の試行（ゲイン {gains}）：3 つの目標のうち {met} つを達成。"
        if met
        else f"{trials} 回目の試行（ゲイン {gains}）：どの目標もまだ達成していません。",
    )
    scenario = functools.partial(open_scenario, "jump", dict(zip(kimura.GAINS, judged.gains, strict=True)))
    result = str(trials), gains, f"{judged.posture:.1f}°", f"{judged.direction:.3f}", f"{judged.vy:.2f} m/s"
    return Chapter(begins, note, scenario, result, (None, None, *judged.goals_met))


def _ending(pupil: Learner) -> Words:
    first, last, met = pupil.history[0][1], pupil.current, sum(pupil.current.goals_met)
    return Words(
        en=f"After {pupil.trials} trials the jump meets {met} of the 3 goals. "
        f"Its upward speed has gone from {first.vy:.2f} to {last.vy:.2f} m/s.",
        ja=f"{pupil.trials} 回の試行で、3 つの目標のうち {met} つを達成しました。"
        f"上向きの速さは {first.vy:.2f} m/s から {last.vy:.2f} m/s になりました。",
    )
