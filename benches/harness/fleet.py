"""How a batch scales over workers on a real Temporal server, against a slow model."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .bench import ROOT, Bench, note
from .process import Command
from .table import Table

LINES = 512
WAIT_MS = 1000
AT_ONCE = 8
TARGET = ROOT / "target" / "fleet"
PROGRAM = TARGET / "debug" / "fleet"


@contextmanager
def started(words: Sequence[str | Path], folder: Path, env: dict[str, str]) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(words, cwd=folder, env=env, stdout=quiet, stderr=quiet) as child:
        try:
            yield
        finally:
            child.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(words: list[str], env: dict[str, str], count: int) -> None:
    """Until Temporal's command lists this many who poll for activities."""
    for _ in range(600):
        listed = subprocess.run(words, env=env, capture_output=True, check=False)
        pollers = json.loads(listed.stdout).get("pollers") if listed.returncode == 0 else None
        active = [it for it in pollers or [] if it["taskQueueType"] == "activity"]
        if listed.returncode == 0 and len(active) >= count:
            return
        time.sleep(0.1)
    sys.exit("Temporal or its workers did not start")


def lines_a_second(temporal: str, model_env: dict[str, str], workers: int) -> float:
    with ExitStack() as stack:
        folder, port = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port()
        env = model_env | {"HOME": str(folder), "TEST_PLAN": "fleet/changed/label"}
        address = f"127.0.0.1:{port}"
        server = [temporal, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
        queue = [temporal, "task-queue", "describe", "-t=label", "-o=json", f"--address={address}"]
        stack.enter_context(started(server, folder, env))
        wait_for(queue, env, 0)
        client: list[str | Path] = [PROGRAM, f"--temporal={address}"]
        for _ in range(workers):
            worker = [*client, "--worker", "--store=store", f"--concurrency={AT_ONCE}"]
            stack.enter_context(started(worker, folder, env))
        wait_for(queue, env, workers)
        lines = (json.dumps({"text": f"id={number} wait={WAIT_MS}"}) for number in range(LINES))
        (folder / "in.jsonl").write_text("\n".join(lines))
        batch = [*client, "--batch=in.jsonl"]
        cost = Command(batch, folder, env, lambda out: out.count(b'"output"') == LINES).run()
        return LINES / cost.seconds


def measure(bench: Bench) -> Table:
    installed = os.pathsep.join([os.environ["PATH"], str(ROOT / "target" / "temporal" / "bin")])
    temporal = shutil.which("temporal", path=installed) or sys.exit("install Temporal's command")
    note("Building a worker")
    build = ["cargo", "build", "--locked", "-p", "fml-fleet", "--features", "temporal"]
    Command([*build, "--target-dir", TARGET], ROOT).run()
    note("Measuring a fleet")
    one, two, four = (lines_a_second(temporal, bench.run_env, count) for count in (1, 2, 4))
    table = Table("Lines a second", "One worker", "Several")
    for work, rate, goal in [("Two workers", two, 1.7), ("Four workers", four, 3.4)]:
        table.add(work, lambda rate: f"{rate:.1f}", [one, rate], goal, at_least=True)
    return table
