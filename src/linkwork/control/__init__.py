"""Controllers, closing the loop, linear design, and the measures of a loop."""

from linkwork.control.controllers.adaptive import Adaptive
from linkwork.control.controllers.compensators import Compensator, LeadLag
from linkwork.control.controllers.h_infinity import HInfinity
from linkwork.control.controllers.iterative import Iterative
from linkwork.control.controllers.mpc import MPC
from linkwork.control.controllers.mu import MuSynthesis
from linkwork.control.controllers.neural import Policy
from linkwork.control.controllers.nonlinear import Backstepping, FeedbackLinearisation, SlidingMode
from linkwork.control.controllers.nonlinear_mpc import NonlinearMPC
from linkwork.control.controllers.online_optimiser import solves
from linkwork.control.controllers.pid import PID
from linkwork.control.controllers.planned import Planned
from linkwork.control.controllers.state_feedback import LQG, LQR, StateFeedback
from linkwork.control.controllers.swing_up import SwingUp
from linkwork.control.design.identification import identify
from linkwork.control.design.linear import Linear
from linkwork.control.design.mixed_sensitivity import mixed_sensitivity
from linkwork.control.design.operating_point import linearise, trim
from linkwork.control.design.planning import plan
from linkwork.control.design.riccati import kalman, lqr
from linkwork.control.estimators.complementary import Complementary
from linkwork.control.estimators.custom import CustomFilter
from linkwork.control.estimators.extended_kalman import ExtendedKalman
from linkwork.control.estimators.state_estimate import Kalman
from linkwork.control.export import export_c
from linkwork.control.loop.closed_loop import close
from linkwork.control.loop.custom import Custom
from linkwork.control.loop.hardware import Actuator, Sensor
from linkwork.control.metrics.diagrams import diagrams
from linkwork.control.metrics.loop_gain import loop_gain
from linkwork.control.metrics.margins import margins
from linkwork.control.metrics.performance import performance
from linkwork.control.metrics.robustness import robustness
from linkwork.control.metrics.step_response import step_metrics
from linkwork.control.proposal import propose_pid

__all__ = [
    "LQG",
    "LQR",
    "MPC",
    "PID",
    "Actuator",
    "Adaptive",
    "Backstepping",
    "Compensator",
    "Complementary",
    "Custom",
    "CustomFilter",
    "ExtendedKalman",
    "FeedbackLinearisation",
    "HInfinity",
    "Iterative",
    "Kalman",
    "LeadLag",
    "Linear",
    "MuSynthesis",
    "NonlinearMPC",
    "Planned",
    "Policy",
    "Sensor",
    "SlidingMode",
    "StateFeedback",
    "SwingUp",
    "close",
    "diagrams",
    "export_c",
    "identify",
    "kalman",
    "linearise",
    "loop_gain",
    "lqr",
    "margins",
    "mixed_sensitivity",
    "performance",
    "plan",
    "propose_pid",
    "robustness",
    "solves",
    "step_metrics",
    "trim",
]
