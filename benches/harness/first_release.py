"""The longest waits, beside those of the first release. They need the repository's history."""

import json
import shutil
import tempfile
from pathlib import Path

from . import plans
from .bench import BENCHES, FMLC, ROOT, WORK, Bench, has_ids, note
from .process import Command, Cost
from .table import Table, duration

COMMIT = "decde73"
SOURCE = WORK / "first-release"
INSTALLED = SOURCE / "installed"
TOOLS = {"mcpServers": {"files": {"command": "files"}}, "collections": {"fs": {}}}


def unpack() -> Path:
    if not SOURCE.exists():
        archive = WORK / "first-release.tar"
        Command(["git", "archive", f"--prefix={SOURCE.name}/", "-o", archive, COMMIT], ROOT).run()
        Command(["tar", "-xf", archive], WORK).run()
    return SOURCE


def install(bench: Bench, source: Path, root: Path) -> Cost:
    """With the crates downloaded, and nothing built."""
    Command(["cargo", "fetch", "--locked"], source, bench.build_env()).run()
    with tempfile.TemporaryDirectory(dir=WORK) as target:
        words: list[str | Path] = ["cargo", "install", "--locked", "--force", "--path", "fmlc"]
        words += ["--root", root, "--target-dir", target]
        cost = Command(words, source, bench.build_env()).run()
    Command([root / "bin" / "fmlc", "check", BENCHES / "plans" / "one.fml"], WORK).run()
    return cost


def compare(title: str, costs: list[Cost]) -> Table:
    note(f"That took {' and '.join(duration(cost.cpu_seconds) for cost in costs)} of CPU")
    table = Table("Wait", "First release", "Now")
    table.add(title, duration, [cost.seconds for cost in costs], 0.5)
    return table


def measure_install(bench: Bench) -> Table:
    note("Measuring installs")
    costs = [install(bench, unpack(), INSTALLED), install(bench, ROOT, WORK / "installed")]
    return compare("`cargo install`", costs)


def tools_after_plain(bench: Bench, fmlc: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        (folder / "plain.fml").write_text(plans.chain(1))
        (folder / "tools.json").write_text(json.dumps(TOOLS))
        shutil.copy(BENCHES / "plans" / "tools.fml", folder)
        env = bench.build_env(folder / "cache")
        plain = Command([fmlc, "run", "plain.fml"], folder, env, has_ids(1)).run()
        note(f"The plain plan took {duration(plain.seconds)}")
        words: list[str | Path] = [fmlc, "run", "tools.fml", "--dry-run"]
        return Command(words, folder, env, lambda out: "id" in json.loads(out)["count"]).run()


def measure_tools(bench: Bench) -> Table:
    first = INSTALLED / "bin" / "fmlc"
    if not first.exists():
        note("Installing the first release")
        install(bench, unpack(), INSTALLED)
    note("Measuring the first plan with tools")
    costs = [tools_after_plain(bench, fmlc) for fmlc in [first, FMLC]]
    return compare("First plan with tools and a script, after a plain one", costs)
