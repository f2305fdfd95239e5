"""Controllers, closing the loop, linear design, and the measures of a loop."""

from linkwork.control.adaptive import Adaptive
from linkwork.control.closing import close
from linkwork.control.compensators import Compensator, LeadLag
from linkwork.control.custom import Custom
from linkwork.control.estimating import Kalman
from linkwork.control.feedback import LQG, LQR, StateFeedback
from linkwork.control.hardware import Actuator, Sensor
from linkwork.control.identifying import identify
from linkwork.control.iterative import Iterative
from linkwork.control.linear import Linear
from linkwork.control.loops import loop_gain
from linkwork.control.mpc import MPC
from linkwork.control.neural import Policy
from linkwork.control.nmpc import NonlinearMPC
from linkwork.control.nonlinear import Backstepping, FeedbackLinearisation, SlidingMode
from linkwork.control.operating import linearise, trim
from linkwork.control.pid import PID
from linkwork.control.planning import Planned, plan
from linkwork.control.riccati import kalman, lqr
from linkwork.control.robust import HInfinity, mixed_sensitivity, robustness
from linkwork.control.scores import performance
from linkwork.control.solving import solves
from linkwork.control.stability import margins
from linkwork.control.steps import step_metrics
from linkwork.control.swing import SwingUp

__all__ = [
    "LQG",
    "LQR",
    "MPC",
    "PID",
    "Actuator",
    "Adaptive",
    "Backstepping",
    "Compensator",
    "Custom",
    "FeedbackLinearisation",
    "HInfinity",
    "Iterative",
    "Kalman",
    "LeadLag",
    "Linear",
    "NonlinearMPC",
    "Planned",
    "Policy",
    "Sensor",
    "SlidingMode",
    "StateFeedback",
    "SwingUp",
    "close",
    "identify",
    "kalman",
    "linearise",
    "loop_gain",
    "lqr",
    "margins",
    "mixed_sensitivity",
    "performance",
    "plan",
    "robustness",
    "solves",
    "step_metrics",
    "trim",
]
