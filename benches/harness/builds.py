"""How long a plan's author waits: `fmlc run` beside `cargo run` of the hand-written client."""

import tempfile
from itertools import count
from pathlib import Path

from . import plans
from .bench import FMLC, WORK, Bench, copy_by_hand, has_ids, note
from .process import Command, Cost, in_turns, medians
from .table import Table, duration


def measure(bench: Bench) -> Table:
    table = Table("Wait", "By hand", "fmlc")
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        copy_by_hand(folder / "by-hand")
        source, plan = folder / "by-hand" / "src" / "main.rs", folder / "five.fml"
        rust = source.read_text()
        plan.write_text(plans.chain(5))
        env = bench.build_env(folder / "cache")
        cargo = Command(["cargo", "run", "--", "one"], folder / "by-hand", env, has_ids(1))
        fmlc = Command([FMLC, "run", plan], folder, env, has_ids(5))

        note("Measuring first builds")
        first = [cargo.run().seconds, fmlc.run().seconds]
        table.add("First run, with nothing built", duration, first, 2.5)

        note("Measuring edits")
        edits = count()

        def edit_rust() -> Cost:
            source.write_text(rust.replace("Classify the", f"Classify ({next(edits)}) the"))
            return cargo.run()

        def edit_plan() -> Cost:
            plan.write_text(plans.chain(5, f"Classify ({next(edits)}) the ticket."))
            return fmlc.run()

        edited = in_turns({"by hand": edit_rust, "fmlc": edit_plan}, 9).values()
        table.add("Edit a prompt and run", duration, [cost.seconds for cost in edited], 3)

        # The floor is the plan's own binary and one more process start.
        binaries = (folder / "cache" / "fmlc-binaries").glob("*/five")
        binary = Command([max(binaries, key=lambda it: it.stat().st_mtime)], folder, env, has_ids(5))
        alone, start, again = medians([binary, Command([FMLC, "--version"], folder), fmlc], 101)
        floor = alone.seconds + start.seconds
        table.add("Run again, unchanged", duration, [floor, again.seconds], 1.1)
    return table
