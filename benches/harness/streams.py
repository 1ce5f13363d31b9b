"""What streaming costs, with partial answers printed as lines of JSON."""

import json
import subprocess
import sys
import time

from .bench import WORK, Bench, has_ids, note
from .process import Command, Cost, in_turns, medians
from .table import Table, duration


def has_events(count: int, stdout: bytes) -> bool:
    """Whether every item had a partial answer, and the output followed."""
    lines = stdout.splitlines()
    events = [json.loads(line) for line in lines]
    items = {event["data"]["item"] for event in events if event["event"] == "partial"}
    return items == set(range(count)) and has_ids(count)(lines[-1])


def first_partial(command: Command) -> Cost:
    """The time from the start of the process until its first partial answer has been read."""
    began = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command.words, cwd=command.folder, env=command.env, **pipes) as child:
        assert child.stdout
        first = next((line for line in child.stdout if b'"partial"' in line), b"")
        seconds = time.perf_counter() - began
        if not command.check(first + child.stdout.read()):
            sys.exit(f"{command.words} did not stream")
    return Cost(seconds, 0)


def measure(bench: Bench) -> Table:
    by_hand, plan = bench.build_by_hand(), bench.build_plan("streamed")

    def commands(count: int, wait: int) -> list[Command]:
        programs = [
            [by_hand, "streamed", str(count), str(wait)],
            [plan, "--events", "--concurrency=64", f"--count={count}", f"--wait={wait}"],
        ]
        return [
            Command(words, WORK, bench.run_env, lambda stdout: has_events(count, stdout))
            for words in programs
        ]

    note("Measuring streams")
    table = Table("Work", "By hand", "fmlc")
    trials = {it.words[0]: lambda it=it: first_partial(it) for it in commands(1, 50)}
    delays = [cost.seconds for cost in in_turns(trials, 151).values()]
    table.add("Start to first partial answer", duration, delays, 1.5)
    cpu = [cost.cpu_seconds for cost in medians(commands(2000, 0), 21)]
    table.add("CPU for 2,000 streamed items", duration, cpu, 1.5)
    return table
