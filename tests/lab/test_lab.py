"""The lab's sessions and server, without a browser."""

import asyncio
import http.client
import json
import shutil
import threading
import tomllib

import numpy as np
import pytest
from browsing import lab
from support import command

import linkwork as lw
from linkwork.lab import clips, server
from linkwork.lab.live import Live
from linkwork.lab.orders import ORDER
from linkwork.scenario.loading import open_scenario
from linkwork.studies.mouse.view import film

pytestmark = pytest.mark.xdist_group("lab")


def tell(session, do, **keys):
    return session.answer(ORDER.validate_python({"do": do, **keys}))


def after(session, ticks, name):
    return [tell(session, "advance", ticks=10) for _ in range(ticks // 10)][-1]["rows"][-1][session.names.index(name)]


@pytest.mark.parametrize("name", ["lorenz", "cart-pole", "bouncing-ball", "kanto-rigid", "dc-motor", "jump"])
def test_any_scenario_moves_as_it_does_in_a_run_and_every_slider_can_be_saved(name, tmp_path):
    live = Live(scenario := open_scenario(name))
    system, options = scenario.system, scenario.document.run.given("until", "every")
    seen = after(live, 10, system.states[0])
    assert seen == pytest.approx(lw.simulate(system, until=10 * live.period, **options).final[0], abs=1e-6)
    sliders = json.loads(json.dumps(live.description()))["sliders"]
    values = {each["name"]: each["value"] * 1.01 or 0.001 for each in sliders}  # One at zero has to move too.
    assert len(values) >= 2
    for key, value in values.items():
        tell(live, "set", name=key, value=value)
    (tmp_path / "saved.toml").write_bytes(tell(live, "save", kind="toml"))
    again = Live(open_scenario(tmp_path / "saved.toml"))
    assert {each["name"]: each["value"] for each in again.description()["sliders"]} == pytest.approx(values)
    assert tell(again, "advance", ticks=0)["rows"][0][:2] == pytest.approx([10 * live.period, seen])


def test_a_built_in_controller_shows_its_stages():
    assert list(Live(open_scenario("jump-human")).description()["stages"]) == ["measure", "decide", "act", "result"]


def test_a_quake_that_was_made_stronger_is_saved_so(tmp_path):
    live = Live(scenario := open_scenario("building"))
    tell(live, "set", name="base.ax.scale", value=2.0)
    (tmp_path / "saved.toml").write_bytes(tell(live, "save", kind="toml"))
    systems = scenario.system, lw.load(tmp_path / "saved.toml")
    before, saved = (lw.simulate(each, times=[1, 2, 3])["base.ax"] for each in systems)
    assert saved == pytest.approx(2 * before)
    assert before.all()


def test_a_push_and_a_wind_move_the_pole_and_no_control_drops_it():
    calm, pushed, blown = (Live(open_scenario("kanto-rigid")) for _ in range(3))
    tell(pushed, "push", way=1)
    tell(blown, "set", name="wind.mean", value=4.0)
    assert after(calm, 30, "tip_x") + 0.01 < min(after(pushed, 30, "tip_x"), after(blown, 30, "tip_x"))
    tell(pushed, "switch", controller="none")
    after(pushed, 1000, "t")
    assert "ended" in tell(pushed, "advance", ticks=1)["ended"]


def test_sliders_follow_what_the_system_declares():
    sliders = {each["name"]: each for each in Live(open_scenario("kanto-rigid")).description()["sliders"]}
    assert not [name for name in sliders if "seed" in name]
    assert [sliders[name]["first"] for name in ("wind.mean", "pid.kp", "pole.mass")] == [True, True, False]
    assert [sliders[name]["low"] > 0 for name in ("gravity", "pole.mass", "pole.length")] == [False, True, True]


def test_a_misspelt_choice_of_slider_is_named():
    with pytest.warns(lw.LinkworkWarning, match='Did you mean "gravity"'):
        Live(open_scenario("double-rod", {"publish.sliders": ["gravty"]}))


def test_the_terms_of_state_feedback_add_up_to_its_command():
    live = Live(open_scenario("kanto-rigid", {"controller": "lqr"}))
    rows = dict(zip(live.names, np.array(tell(live, "advance", ticks=20)["rows"]).T, strict=True))
    rest = rows["torque"] - sum(rows[name] for name in live.description()["terms"])
    assert np.ptp(rest) < 1e-9 < 0.1 < np.ptp(rows["torque"])


def test_new_gusts_are_saved_with_the_scenario(tmp_path):
    live, usual = (Live(open_scenario("kanto-rigid", {"loop.delay": 0})) for _ in range(2))
    tell(live, "draw", number=3)
    (tmp_path / "saved.toml").write_bytes(tell(live, "save", kind="toml"))
    run = lw.simulate(lw.load(tmp_path / "saved.toml"), until=1, dt=0.01)
    assert after(usual, 100, "theta1") != after(live, 100, "theta1") == pytest.approx(run.final[0], abs=1e-9)


def test_a_thrown_stone_cannot_be_saved_as_a_start():
    after(live := Live(open_scenario("trebuchet")), 140, "t")
    with pytest.raises(lw.InputError, match="has let go"):
        tell(live, "save", kind="toml")


def test_only_a_free_double_pendulum_is_mapped_and_a_motors_own_limit_lets_a_person_steer():
    found = {name: Live(open_scenario(name)).description() for name in ("rott", "compass-walker", "balancing-robot")}
    assert [each["mappable"] for each in found.values()] == [True, False, False]
    assert "you" in found["balancing-robot"]["controllers"]


def test_a_refused_value_changes_nothing():
    live = Live(open_scenario("double-pendulum"))
    with pytest.raises(lw.InputError, match="mass"):
        tell(live, "set", name="link1.mass", value=-1.0)
    assert tomllib.loads(tell(live, "save", kind="toml").decode())["link"][0]["mass"] == 0.5


@pytest.mark.parametrize(("goal", "reached"), [(1.0, 1.0), (0.5, 0.5), (1.15, 1.1), (3.0, 1.1)])
def test_a_straight_chain_follows_a_drag_along_its_length(goal, reached):
    live = Live(open_scenario("double-pendulum"))
    [row] = tell(live, "drag", handle=1, x=goal, y=0.0)["rows"]
    assert [row[live.names.index(name)] for name in ("tip_x", "tip_y")] == pytest.approx([reached, 0], abs=2e-3)


@pytest.mark.parametrize("name", ["double-plate", "rope"])
def test_a_straight_chain_of_equal_links_bends_to_a_drag(name):
    live = Live(open_scenario(name))
    *_, tip = handles = live.description()["handles"]
    for _ in range(3):
        [row] = tell(live, "drag", handle=len(handles) - 1, x=0.3, y=0.2)["rows"]
    assert [row[live.names.index(each)] for each in tip] == pytest.approx([0.3, 0.2], abs=2e-3)


@pytest.mark.skipif(not shutil.which("cc"), reason="the recorded run is checked against firmware, which needs cc")
def test_without_a_compiler_the_mouse_replays_its_own_run(monkeypatch):
    driven = film(open_scenario("mouse"))
    monkeypatch.setenv("CC", "no-such-compiler")
    played = film(open_scenario("mouse"))
    assert "recorded run" in tell(clips.Clip(played), "advance", ticks=1)["note"]
    assert played.recording.system.scene == driven.recording.system.scene
    for name in "xy":
        fresh = np.interp(played.recording["t"], driven.recording["t"], driven.recording[name])
        assert abs(played.recording[name] - fresh).max() < 0.05, "Run linkwork.studies.mouse.view.write_recorded_run()."


@pytest.fixture(scope="module")
def port():
    with lab() as (address, _):
        yield int(address.strip("/").rpartition(":")[2])


def ask(port, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    text = json.dumps(body) if isinstance(body, dict) else body
    connection.request("POST" if body else "GET", path, text, {"content-type": "application/json"} | headers)
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/views", None, {"Host": "example.test"}, 403),
        ("/sessions", {"view": "pendulum"}, {"Origin": "http://example.test"}, 403),
        ("/sessions", {"view": "pendulum"}, {"content-type": "text/plain"}, 415),
        ("/../server.py", None, {}, 404),
        ("/%2e%2e/server.py", None, {}, 404),
        ("/sessions", {"view": "lorenz"}, {}, 422),
        ("/sessions", "{", {}, 400),
        ("/sessions", "[" * 5000, {}, 400),
        ("/sessions", {"view": "x" * 20_000}, {}, 413),
        ("/sessions/none", {"do": "reset"}, {}, 410),
        ("/sessions/none", {"do": "advance", "ticks": 10**9}, {}, 400),
        ("/sessions/none", '{"do": "set", "name": "gravity", "value": NaN}', {}, 400),
    ],
    ids=lambda each: f"{each!s:.20}",
)
def test_bad_requests_are_refused_in_words(port, path, body, headers, status):
    code, answer = ask(port, path, body, **headers)
    assert (code, list(answer)) == (status, ["error"])


def test_too_many_views_are_refused_and_the_open_ones_go_on(port):
    answers = [ask(port, "/sessions", {"view": "pendulum"}) for _ in range(server.MOST_SESSIONS + 1)]
    assert [code for code, _ in answers] == [200] * server.MOST_SESSIONS + [429]
    first = f"/sessions/{answers[0][1]['key']}"
    assert len(ask(port, first, {"do": "advance", "ticks": 3})[1]["rows"]) == 3
    ask(port, first, {"do": "close"})
    assert ask(port, "/sessions", {"view": "pendulum"})[0] == 200


def test_too_many_requests_at_once_are_refused():
    async def flood():
        queue, gate = server._Queue(), threading.Event()
        waiting = [asyncio.create_task(queue.do(lambda: {"done": gate.wait(30)})) for _ in range(server.MOST_AT_ONCE)]
        await asyncio.sleep(0)
        extra = await queue.do(dict)
        gate.set()
        return [each.status_code for each in (extra, *await asyncio.gather(*waiting), await queue.do(dict))]

    assert asyncio.run(flood()) == [429] + [200] * (server.MOST_AT_ONCE + 1)


def test_a_busy_port_is_named(port):
    assert f"port {port} is busy" in command("lab", "--port", port, "--no-browser").stderr
