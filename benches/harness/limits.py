"""How close a run comes to a server's rate limit, and how a service shares its own limit."""

import json
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from .bench import PYTHON, WORK, Bench, has_ids, note, server
from .process import Command
from .table import Table, duration

ITEMS, WAIT, RATE, BURST = 1000, 200, 50, 5
FAN_OUTS = 40


@dataclass
class Outcome:
    seconds: float
    refused: int


def connect(url: str) -> HTTPConnection:
    return HTTPConnection(url.split("/")[2])


def limited(bench: Bench, words: list[str | Path], headers: list[str]) -> Outcome:
    """Runs a program against a limited server of its own."""
    with server(str(RATE), str(BURST), *headers) as url:
        cost = Command(words, WORK, replace(bench, base_url=url).run_env, has_ids(ITEMS)).run()
        with closing(connect(url)) as connection:
            connection.request("GET", "/v1/refused")
            return Outcome(cost.seconds, int(connection.getresponse().read()))


def rates(bench: Bench, table: Table, plan: Path, scripts: list[Path]) -> None:
    words: list[str | Path] = [plan, "--concurrency=64", f"--count={ITEMS}", f"--wait={WAIT}"]
    # They mostly wait, so they can share the time.
    with ThreadPoolExecutor() as pool:
        kinds: list[list[str]] = [[], ["requests"], ["tokens"]]
        bare, requests, tokens = pool.map(lambda kind: limited(bench, words, kind), kinds)
        work = ["items", str(ITEMS), str(WAIT)]
        python = list(pool.map(lambda it: limited(bench, [PYTHON, it, *work], []), scripts))
    for title, outcomes, goals in [
        ("no headers", [bare, *python], (1.2, 0.15)),
        ("headers for requests", [requests], (1.1, 0.02)),
        ("headers for tokens", [tokens], (1.1, 0.02)),
    ]:
        seconds = [ITEMS / RATE, *(outcome.seconds for outcome in outcomes)]
        row = f"{ITEMS:,} items at {RATE} a second, {title}"
        table.add(row, "{:.1f} s".format, seconds, goals[0])
        refused = [ITEMS, *(outcome.refused for outcome in outcomes)]
        table.add("Items, and refusals", "{:,}".format, refused, goals[1])


def post(url: str, count: int) -> HTTPConnection:
    connection, body = connect(url), json.dumps({"count": count, "wait": WAIT})
    connection.request("POST", "/run", body, {"Content-Type": "application/json"})
    return connection


def one_request(url: str, pause: float) -> float:
    time.sleep(pause)
    began = time.perf_counter()
    with closing(post(url, 1)) as connection:
        if not has_ids(1)(connection.getresponse().read()):
            sys.exit("the service did not do its work")
    return time.perf_counter() - began


def sharing(bench: Bench, table: Table, plan: Path) -> None:
    words = [plan, "--serve=0", "--quiet"]
    with ExitStack() as stack:
        service = subprocess.Popen(words, cwd=WORK, env=bench.run_env, stderr=subprocess.PIPE)
        stack.enter_context(service)
        stack.callback(service.kill)
        assert service.stderr
        url = next(line for line in service.stderr if b"http://" in line).split()[-1].decode()
        alone = median(one_request(url, 0) for _ in range(3))
        fan_outs = [stack.enter_context(closing(post(url, ITEMS))) for _ in range(FAN_OUTS)]
        # The pauses bring it in at every point of the others' replies.
        behind = median(one_request(url, WAIT / 1000 * (1 + step / 9)) for step in range(9))
        if select.select([it.sock for it in fan_outs], [], [], 0)[0]:
            sys.exit("a fan-out ended before the measurement did")
    title = f"A served request, alone and behind {FAN_OUTS} fan-outs"
    table.add(title, duration, [alone, behind], 3)


def measure(bench: Bench) -> Table:
    plan, scripts = bench.build_plan("items"), bench.python_scripts()
    service = bench.build_plan("items", "--debug", "--features=serve")
    note("Measuring limits")
    table = Table("Work", "Base", "fmlc", *(["BAML", "LangGraph"] if scripts else []))
    rates(bench, table, plan, scripts)
    sharing(bench, table, service)
    return table
