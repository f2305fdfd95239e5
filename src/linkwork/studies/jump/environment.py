"""The task of linkwork/Jump-v0."""

from linkwork.learn.episodes import Task
from linkwork.model.draft import Draft
from linkwork.studies.jump import human


def task() -> Task:
    """The human body from a squat. Its reward is the height above standing, for as long as it stays up."""
    draft = Draft.of(body := human.posed("squat", human.MASS, human.HEIGHT, True))
    human.add_fall(draft, human.HEIGHT)
    return Task(
        system=draft.finish(),
        period=0.01,
        actions={name: (0, 1) if name == "brace" else (-1, 1) for name in body.inputs},
        observe=[*body.states[1:14], "lean", "ground_force / 662"],
        reward=f"0.01 + max(com_y - {human.standing(human.MASS, human.HEIGHT, True)}, 0)",
        until=human.UNTIL,
        vary=human.VARY,
        solver={"method": "rk45", "rtol": 1e-4, "atol": 1e-4},
    )
