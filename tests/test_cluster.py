"""Against a real Dask cluster of processes, on loopback."""

import os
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
from linkwork.solve.cluster import connect

RODS = lw.load("double-rod")


@pytest.fixture(scope="module")
def client():
    with connect("local") as client:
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
