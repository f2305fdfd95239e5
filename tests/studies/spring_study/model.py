import linkwork as lw
from linkwork.scenario.schema.fields import Number, Section


class SpringSection(Section):
    omega: Number = 1.0


def spring(omega=1.0):
    return lw.ode({"x": "v", "v": "-w^2 * x"}, params={"w": omega})
