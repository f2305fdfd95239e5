"""The main job as a plain NumPy and Matplotlib script: RK4 at 1 ms for 20 s, and a GIF of 500 frames."""

import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter
from pendulum import L1, L2, derivative

DT, STEPS, STEPS_PER_FRAME = 1e-3, 20_000, 40

states = np.empty((STEPS + 1, 4))
states[0] = np.pi / 2, np.pi / 2, 0, 0
for step, y in enumerate(states[:-1]):
    k1 = np.array(derivative(0, y))
    k2 = np.array(derivative(0, y + DT / 2 * k1))
    k3 = np.array(derivative(0, y + DT / 2 * k2))
    k4 = np.array(derivative(0, y + DT * k3))
    states[step + 1] = y + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

x = np.cumsum(np.sin(states[:, :2]) * (L1, L2), axis=1)
y = np.cumsum(-np.cos(states[:, :2]) * (L1, L2), axis=1)
figure, axes = plt.subplots(figsize=(5, 5))
axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
trace, links = axes.plot([], [], "-", [], [], "o-")


def draw(step):
    links.set_data([0, *x[step]], [0, *y[step]])
    trace.set_data(x[:step:5, 1], y[:step:5, 1])
    return links, trace


film = FuncAnimation(figure, draw, range(0, STEPS, STEPS_PER_FRAME), blit=True)
film.save(sys.argv[1], writer=PillowWriter(fps=25))
