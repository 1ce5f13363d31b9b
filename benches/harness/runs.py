"""What a run costs, from the start of the process to its exit."""

from .bench import PYTHON, WORK, Bench, has_ids, note
from .process import Command, Cost, medians
from .table import Table, duration, size

PYTHON_ROUNDS = 3


def measure(bench: Bench) -> Table:
    by_hand, scripts = bench.build_by_hand(), bench.python_scripts()
    plans = {name: bench.build_plan(name) for name in ["one", "chains", "items"]}

    def commands(work: str, count: int, wait: int = 0) -> list[Command]:
        numbers = [str(count), str(wait)] if work == "items" else []
        flags = [f"--{name}={number}" for name, number in zip(["count", "wait"], numbers)]
        programs = [
            [by_hand, work, *numbers],
            [plans[work], "--concurrency=64", *flags],
            *([PYTHON, script, work, *numbers] for script in scripts),
        ]
        return [Command(words, WORK, bench.run_env, has_ids(count)) for words in programs]

    def costs(contenders: list[Command], rounds: int) -> list[Cost]:
        return medians(contenders[:2], rounds) + medians(contenders[2:], PYTHON_ROUNDS)

    note("Measuring runs")
    table = Table("Work", "By hand", "fmlc", *(["BAML", "LangGraph"] if scripts else []))
    for title, contenders, rounds, goal in [
        ("One call, start to exit", commands("one", 1), 301, 1.5),
        ("Four chains; critical path 550 ms", commands("chains", 16), 5, 1.03),
        ("256 items of 100 ms", commands("items", 256, 100), 7, 1.05),
    ]:
        table.add(title, duration, [cost.seconds for cost in costs(contenders, rounds)], goal)
    instant = commands("items", 2000)
    cpu = [cost.cpu_seconds for cost in costs(instant, 21)]
    table.add("CPU for 2,000 instant items", duration, cpu, 1.5)
    table.add("Peak memory on that", size, [command.peak_bytes() for command in instant], 2)
    sizes = [binary.stat().st_size for binary in [by_hand, plans["chains"]]]
    table.add("Binary for a plan without tools", size, sizes, 2)
    return table
