"""A drive of our firmware in words: its search, its return and its speed run, as the true path shows them."""

# ruff: noqa: RUF001  # Japanese has its own brackets and colons.

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linkwork.draw.recording import Recording
from linkwork.firmware.endings import Cause, Ending
from linkwork.lab.guide import Guide, Words
from linkwork.studies.mouse import judge
from linkwork.studies.mouse.maze import Maze

GUIDE = Guide(
    to_try=Words(
        en="Watch C firmware find the green goal in a maze that it has never seen. "
        "Click a row of the table to see that phase again.",
        ja="C 言語のファームウェアが、初めての迷路で緑のゴールを探す様子をご覧ください。"
        "表の行をクリックすると、その走行をもう一度再生します。",
    ),
    to_look_for=Words(
        en="The search is slow, and may meet dead ends. The speed run takes the shortest known route, with diagonals. "
        "Times run from leaving the start's cell to entering the goal, or the other way round.",
        ja="探索走行はゆっくりで、袋小路に入ることもあります。最短走行では、分かった中で最短の経路を斜めも使って走ります。"
        "タイムは、スタート区画を出てからゴールに入るまで（帰りはその逆）の時間です。",
    ),
)
COLUMNS = [
    Words(en="Phase", ja="走行"),
    Words(en="Time", ja="タイム"),
    Words(en="Distance", ja="距離"),
    Words(en="Top speed", ja="最高速度"),
    Words(en="Outcome", ja="結果"),
]


class _Phase(NamedTuple):
    name: Words
    aim: Words
    success: Words


_AT_GOAL = Words(en="reached the goal", ja="ゴールに到達")
_PHASES = (
    _Phase(
        Words(en="Search", ja="探索走行"),
        Words(en="it maps the walls on its way to the goal.", ja="壁を調べて地図を作りながら、ゴールを目指します。"),
        _AT_GOAL,
    ),
    _Phase(
        Words(en="Return", ja="帰りの探索"),
        Words(en="it maps more walls on its way back.", ja="さらに壁を調べながら、スタートへ戻ります。"),
        Words(en="reached the start", ja="スタートに到達"),
    ),
    _Phase(
        Words(en="Speed run", ja="最短走行"),
        Words(en="it races along the shortest route that it knows.", ja="分かった中で最短の経路を全速で走ります。"),
        _AT_GOAL,
    ),
)


class Told(NamedTuple):
    begins: float
    note: Words
    result: tuple[Words | str, ...]
    arrived: bool


class Commentary:
    def __init__(self, log: Recording, maze: Maze, ending: Ending) -> None:
        self._log, self._ending, self._legs = log, ending, judge.legs(log, maze)[: len(_PHASES)]
        self._crashed = ending.cause is Cause.CRASH

    def phases(self) -> Iterator[Told]:
        """Those that it began. Each begins as the one before arrives."""
        begins = 0.0
        for (name, aim, success), leg in zip(_PHASES, [*self._legs, None], strict=False):
            note = Words(en=f"{name['en']}: {aim['en']}", ja=f"{name['ja']}：{aim['ja']}")
            if leg:
                yield Told(begins, note, (name, f"{leg[1] - leg[0]:.3f} s", *self._figures(*leg), success), True)
                begins = leg[1]
            else:
                failure = Words(en="crashed", ja="衝突") if self._crashed else Words(en="stopped", ja="停止")
                note = Words(en=f"{note['en']} It does not get there.", ja=f"{note['ja']}しかし、たどり着けません。")
                yield Told(begins, note, (name, "–", *self._figures(begins, np.inf), failure), False)

    def _figures(self, start: float, end: float) -> tuple[str, str]:
        during = (self._log["t"] >= start) & (self._log["t"] <= end)
        x, y, speed = (self._log[name][during] for name in ("x", "y", "speed"))
        return f"{np.nansum(np.hypot(np.diff(x), np.diff(y))):.1f} m", f"{np.nanmax(speed):.1f} m/s"

    def ending(self) -> Words:
        if len(self._legs) == len(_PHASES) and not self._crashed:
            search, _, run = (end - start for start, end in self._legs)
            return Words(
                en=f"It finished without a crash. The search took {search:.3f} s, and the speed run {run:.3f} s.",
                ja=f"衝突せずに完走しました。探索走行は {search:.3f} 秒、最短走行は {run:.3f} 秒でした。",
            )
        t, name = self._log["t"][-1], _PHASES[min(len(self._legs), len(_PHASES) - 1)].name
        cell = "({:.0f}, {:.0f})".format(*judge.cells(self._log)[-1])
        en = f"at {t:.3f} s, during the {name['en'].lower()}, in cell {cell}, counted right and up from the start"
        ja = f"{t:.3f} 秒、{name['ja']}の途中に、区画 {cell}（スタートから右、上の順に数えます）で"
        if self._crashed:
            return Words(en=f"It crashed into a wall {en}.", ja=f"{ja}壁に衝突しました。")
        return Words(en=f"It stopped {en}: {self._ending}.", ja=f"{ja}停止しました（{self._ending}）。")
