"""On a real Ray, started on loopback."""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from support import COMMAND, ROOT, cli

import snake_env
from snake_env.evaluation import PlayerError

ray = pytest.importorskip("ray")


@pytest.fixture(scope="class")
def address():
    from snake_env.base import cluster

    handler = signal.getsignal(signal.SIGTERM)
    with cluster.connected():
        assert signal.getsignal(signal.SIGTERM) == handler
        yield ray.get_runtime_context().gcs_address


def games(result):
    return result.to_dict()["games"]


class TestCluster:
    def test_it_listens_on_loopback_only_and_runs_no_dashboard(self, address):
        processes = psutil.Process().children(recursive=True)
        listening = {
            c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"
        }
        assert listening
        assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert not any(word.endswith("dashboard.py") for p in processes for word in p.cmdline())

    def test_results_survive_a_killed_worker(self, address, tmp_path):
        marker, here = tmp_path / "killed", os.getpid()

        class Doomed:
            greedy = snake_env.baselines.load("greedy")

            def act(self, board):
                if board.score == 25 and os.getpid() != here and not marker.exists():
                    marker.touch()
                    os.kill(os.getpid(), 9)
                return self.greedy.act(board)

        assert games(snake_env.evaluate(Doomed(), 60, ray=True)) == games(
            snake_env.evaluate(Doomed(), 60)
        )
        assert marker.exists()

    def test_the_suite_has_the_same_results(self, address):
        task = replace(snake_env.suite.TASKS["hunger"], budget=20_000)
        here = snake_env.suite.run("builtin", task, 2, "here")
        assert snake_env.suite.run("builtin", task, 2, "there", ray=True) == here
        assert here[0].food != here[1].food

    def test_a_players_error_names_the_seed(self, address):
        with pytest.raises(PlayerError, match=r"seed 5: .*not 9"):
            snake_env.evaluate(lambda observation: 9, 4, seed=5, ray=True)

    @pytest.mark.parametrize("as_a_client", [False, True])
    def test_joining_by_address(self, address, as_a_client, request):
        if as_a_client:
            from ray.util.client.server.server import serve

            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            server = serve("127.0.0.1", port)
            request.addfinalizer(lambda: server.stop(0))
            address = f"ray://127.0.0.1:{port}"
        cli("new", player := "my_agent.py")
        done = subprocess.run(
            [*COMMAND, "eval", player, "--json", "--ray", address], capture_output=True
        )
        assert json.loads(done.stdout)[0]["games"] == games(snake_env.evaluate(player))


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_an_address_where_nothing_listens_is_refused_with_advice(scheme):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match=r"nothing answers.*itself a node"):
            snake_env.evaluate("greedy", ray=f"{scheme}127.0.0.1:{unheard.getsockname()[1]}")


def test_rllibs_runners_get_separate_games():
    separate = runpy.run_path(str(ROOT / "agents" / "train_rllib.py"))["SeparateGames"](64)
    seeds = set()
    for runner in (1, 2):
        separate.reset(seed=7 + runner)
        seeds |= {state.seed for state in separate.get_states()}
    assert len(seeds) == 128


def test_rllib_learns_with_its_stock_model():
    flags = ["--steps", "24000", "--checkpoints", "1", "--obs-type", "features", "--out", "run"]
    subprocess.run([sys.executable, ROOT / "agents" / "train_rllib.py", *flags], check=True)
    reported = json.loads(Path("run/run.json").read_text())["curve"][-1]["score"]
    exported = snake_env.evaluate("run", 200, seed=10**9).score.mean
    assert exported == pytest.approx(reported, rel=0.05)
    assert exported > 2 + snake_env.evaluate("random").score.mean


def test_rllibs_multi_agent_ppo_learns_to_last_in_the_arena():
    command = [sys.executable, ROOT / "agents" / "train_rllib_arena.py", "--steps", "8000"]
    lines = subprocess.check_output(command, text=True).splitlines()
    turns = [float(line.split()[-1]) for line in lines if line.startswith("step")]
    assert turns[-1] > 1.5 * turns[0]
    assert snake_env.arena.match(["rllib-arena.npz", "random"], 2).games
