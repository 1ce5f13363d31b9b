"""What ten times the work costs. Growth is linear if the ratio is about 10 or less."""

import json
import time

from . import plans
from .bench import FMLC, WORK, Bench, has_ids, note
from .process import Command, medians
from .table import Table, duration, size

LINEAR = 12


def measure(bench: Bench) -> Table:
    table = Table("Growth", "Smaller", "Larger")
    for part in [checking, building, fan_out, context]:
        part(bench, table)
    return table


def plan_file(sessions: int) -> str:
    """Its text is new each time, so that no earlier build answers for it."""
    (WORK / f"chain{sessions}.fml").write_text(plans.chain(sessions, f"At {time.time()}."))
    return f"chain{sessions}.fml"


def checking(_: Bench, table: Table) -> None:
    note("Measuring checks")
    commands = [Command([FMLC, "check", plan_file(sessions)], WORK) for sessions in [100, 1000]]
    start, small, large = medians([Command([FMLC, "--version"], WORK), *commands], 31)
    table.add("Check 100, 1,000 sessions", duration, [small.seconds, large.seconds], LINEAR)
    table.add("`--version`, check 1,000", duration, [start.seconds, large.seconds], 30)


def building(bench: Bench, table: Table) -> None:
    for title, flags in [("Debug build", ["--debug"]), ("Build", [])]:
        note(f"Measuring a {title.lower()} of large plans")
        seconds = []
        # The first build only readies the runtime.
        for sessions in [1, 30, 300]:
            words = [FMLC, "build", plan_file(sessions), "-o", WORK / "chain", *flags]
            seconds.append(Command(words, WORK, bench.build_env()).run().seconds)
            Command([WORK / "chain"], WORK, bench.run_env, has_ids(sessions)).run()
        table.add(f"{title} 30, 300 sessions", duration, seconds[1:], LINEAR)


def fan_out(bench: Bench, table: Table) -> None:
    words = [bench.build_plan("items"), "--concurrency=64", "--wait=0"]
    commands = [
        Command([*words, f"--count={count}"], WORK, bench.run_env, has_ids(count))
        for count in [10_000, 100_000]
    ]
    add_runs(table, "10,000, 100,000 items", commands, 3)


def context(bench: Bench, table: Table) -> None:
    binary, commands = bench.build_plan("context"), []
    line = 'A line of a "long" document, with all in it that JSON has to escape.\n'
    for megabytes in [1, 10]:
        params = WORK / f"context{megabytes}.json"
        params.write_text(json.dumps({"text": line * (megabytes * 1_000_000 // len(line))}))
        commands.append(Command([binary, "--params", params], WORK, bench.run_env, has_ids(1)))
    add_runs(table, "a context of 1 MB, 10 MB", commands, 11)


def add_runs(table: Table, work: str, commands: list[Command], rounds: int) -> None:
    cpu = [cost.cpu_seconds for cost in medians(commands, rounds)]
    table.add(f"CPU for {work}", duration, cpu, LINEAR)
    table.add("Peak memory on that", size, [command.peak_bytes() for command in commands], LINEAR)
