"""Against a real Dask cluster of processes, on loopback."""

import importlib
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from support import command

import linkwork as lw
from linkwork.solve.backends.cluster import connected

RODS = lw.load("double-rod")


@pytest.fixture(scope="module")
def client():
    with connected("local") as client:
        yield client


def test_our_cluster_listens_on_loopback_alone(client):
    import psutil

    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    listening = [
        each.laddr.ip for process in processes for each in process.net_connections() if each.status == "LISTEN"
    ]
    assert set(listening) == {"127.0.0.1"}


def test_an_ensemble_has_the_same_bits(client):
    ball = lw.ode(lambda t, x, u, p: [x[1], u[0] - p["g"]], ["z", "v"], inputs=["wind"], params={"g": 9.81})
    options = {
        "params": {"g": np.linspace(5, 10, 300)},
        "inputs": {"wind": lw.signals.noise(period=0.05)},
        "events": lw.Event("z", direction=-1, reset={"v": "-0.9*v"}, stop=4),
        "every": 0.5,
    }
    here, there = (lw.ensemble(ball, [1, 0], 4, client=where, **options) for where in (None, client))
    for field in ("final", "t_end", "outcome", "steps", "x"):
        assert np.array_equal(getattr(here, field), getattr(there, field), equal_nan=True)
    for field in ("t", "member"):
        assert np.array_equal(*(getattr(runs.events["event1"], field) for runs in (here, there)))


OWN_MODULE = """
import random


def decay(t, x):
    return [-x[0] * random.choice([1.0])]


def impatient(t, x):
    if x[0] > 1:
        raise TimeoutError("the rig did not answer")
    return decay(t, x)
"""


@pytest.mark.filterwarnings("ignore::linkwork.LinkworkWarning")
def test_a_module_that_the_workers_lack_is_named_and_they_live_on(client, tmp_path, monkeypatch):
    (file := tmp_path / "my_rig.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    rig, workers = importlib.import_module("my_rig"), client.run(os.getpid)
    system = lw.ode(rig.decay, ["x"])
    for job in (
        lambda: lw.ensemble(system, [[1], [2]], 1, client=client),
        lambda: lw.sweep(lw.ode(rig.decay, ["x"], params={"k": 1}), {"x": [1, 2], "k": [1, 2]}, "x", 1, client=client),
    ):
        with pytest.raises(ModuleNotFoundError, match=r"No module named 'my_rig'.*client\.upload_file") as caught:
            job()
        assert (caught.value.name, isinstance(caught.value, lw.LinkworkError)) == ("my_rig", True)
    assert client.run(os.getpid) == workers

    client.upload_file(str(file))
    final = lw.ensemble(system, [[1], [2]], 1, client=client).final
    assert final[:, 0] == pytest.approx(np.exp(-1) * np.array([1, 2]))
    with pytest.raises(TimeoutError, match="the rig did not answer"):
        lw.ensemble(lw.ode(importlib.import_module("my_rig").impatient, ["x"]), [[1], [2]], 1, client=client)


def test_workers_that_lack_linkwork_say_so_and_live_on(client):
    def hide(hidden):
        shelf = vars(sys).setdefault("shelf", {})
        if hidden:
            shelf |= {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("linkwork")}
            sys.modules["linkwork"] = None
        else:
            del sys.modules["linkwork"]
            sys.modules.update(shelf)
        return os.getpid()

    workers = client.run(hide, True)
    try:
        with pytest.raises(ModuleNotFoundError, match=r"on a worker: No module named 'linkwork"):
            lw.ensemble(RODS, [RODS.start] * 2, 1, client=client)
    finally:
        assert client.run(hide, False) == workers


@pytest.mark.filterwarnings("ignore::linkwork.LinkworkWarning")
def test_a_function_that_cannot_be_sent_is_refused(client):
    lock = threading.Lock()

    def guarded(t, x):
        with lock:
            return [-x[0] * random.choice([1.0])]

    with pytest.raises(lw.InputError, match=r"cannot be sent to a cluster: .*lock"):
        lw.ensemble(lw.ode(guarded, ["x"]), [[1], [2]], 1, client=client)


def test_a_map_has_the_same_bits_though_a_worker_is_killed_half_way(client, tmp_path):
    victim, killed = next(iter(client.run(os.getpid).values())), []

    def kill():
        deadline = time.monotonic() + 100
        while len(list(tmp_path.iterdir())) < 15 and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        killed.append(len(list(tmp_path.iterdir())))

    killer = threading.Thread(target=kill)
    killer.start()
    there = lw.flip_map(RODS, 400, 200, client=client, tiles=tmp_path)
    killer.join()
    assert killed[0] < len(list(tmp_path.iterdir()))
    assert np.array_equal(there.values, lw.flip_map(RODS, 400, 200).values)


def test_the_command_with_an_address_and_with_its_own_cluster(client, tmp_path):
    expected = lw.flip_map(RODS, 100, 10, rtol=1e-11).values
    for number, cluster in enumerate([client.scheduler.address, "local"]):
        out = tmp_path / str(number)
        done = command(
            "map", "double-rod", "--size", 100, "--horizon", 10, "--cluster", cluster, "--out", out, "--quiet"
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert np.array_equal(np.load(out / "map.npz")["flip_time"], expected)


@pytest.mark.parametrize("silent", [False, True])
def test_a_cluster_that_does_not_answer(silent, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if silent:
            ours.listen()
        done = command("map", "double-rod", "--cluster", f"127.0.0.1:{ours.getsockname()[1]}", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("linkwork: no Dask scheduler answered at")
    assert "Traceback" not in done.stderr


def test_ctrl_c_at_a_terminal_ends_our_cluster_quietly(tmp_path):
    line = [
        sys.executable,
        "-m",
        "linkwork",
        "map",
        "double-rod",
        "--size",
        "2000",
        "--cluster",
        "local",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(line, stderr=subprocess.PIPE, start_new_session=True) as child:
        while child.poll() is None and not list(tmp_path.glob("tiles/[!.]*")):
            time.sleep(0.05)
        os.killpg(child.pid, signal.SIGINT)
        assert child.communicate(timeout=30)[1] == b""
    assert child.returncode == 130
