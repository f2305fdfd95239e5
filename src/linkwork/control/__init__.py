"""Controllers, closing the loop, linear design, and the measures of a loop."""

from linkwork.control.adaptive import Adaptive
from linkwork.control.closing import close
from linkwork.control.compensators import Compensator, LeadLag
from linkwork.control.custom import Custom
from linkwork.control.estimating import Kalman
from linkwork.control.feedback import LQG, LQR, StateFeedback
from linkwork.control.hardware import Actuator, Sensor
from linkwork.control.linear import Linear
from linkwork.control.loops import loop_gain, margins
from linkwork.control.operating import linearise, trim
from linkwork.control.pid import PID
from linkwork.control.riccati import kalman, lqr
from linkwork.control.scores import performance
from linkwork.control.steps import step_metrics

__all__ = [
    "LQG",
    "LQR",
    "PID",
    "Actuator",
    "Adaptive",
    "Compensator",
    "Custom",
    "Kalman",
    "LeadLag",
    "Linear",
    "Sensor",
    "StateFeedback",
    "close",
    "kalman",
    "linearise",
    "loop_gain",
    "lqr",
    "margins",
    "performance",
    "step_metrics",
    "trim",
]
