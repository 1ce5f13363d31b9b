"""Builds the contenders under `target/bench`, and starts the server that they talk to."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .process import Command

BENCHES = Path(__file__).resolve().parent.parent
ROOT = BENCHES.parent
WORK = ROOT / "target" / "bench"
RELEASE = WORK / "target" / "release"
FMLC = RELEASE / "fmlc"
PYTHON = WORK / "venv" / "bin" / "python"


def note(text: str) -> None:
    print(f"{text}...", file=sys.stderr, flush=True)


def has_ids(count: int) -> Callable[[bytes], bool]:
    """A check that an output holds the verdicts from 1 to `count`, in order."""

    def check(stdout: bytes) -> bool:
        ids: list[int | None] = []
        json.loads(stdout, object_hook=lambda fields: ids.append(fields.get("id")))
        return [each for each in ids if each is not None] == list(range(1, count + 1))

    return check


def copy_by_hand(folder: Path) -> None:
    """Makes the hand-written client a project with the versions and profiles that plans get."""
    shutil.copytree(BENCHES / "by-hand", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "Cargo.lock", folder)
    profiles = (ROOT / "fmlc" / "src" / "build" / "profiles.toml").read_text()
    with open(folder / "Cargo.toml", "a") as manifest:
        manifest.write(f"\n[workspace]\n\n{profiles}")


@contextmanager
def server(*limit: str) -> Iterator[str]:
    """Starts the scripted server, and gives its base URL."""
    with subprocess.Popen([RELEASE / "fml-bench-server", *limit], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout
            yield child.stdout.readline().decode().strip()
        finally:
            child.kill()


@dataclass
class Bench:
    base_url: str
    with_python: bool

    @staticmethod
    @contextmanager
    def start(with_python: bool) -> Iterator["Bench"]:
        note("Building fmlc and the server")
        packages = ["-p", "fmlc", "-p", "fml-bench-server"]
        build = ["cargo", "build", "--release", "--locked", "--target-dir", RELEASE.parent]
        Command([*build, *packages], ROOT).run()
        with server() as base_url:
            yield Bench(base_url, with_python)

    @property
    def run_env(self) -> dict[str, str]:
        """No key, proxy or tracing setting of the user's reaches a measured program."""
        model = "openai-compat/bench"
        return {"FML_BASE_URL": self.base_url, "FML_MODEL": model, "BAML_LOG": "off"}

    def build_env(self, cache: Path = WORK / "cache") -> dict[str, str]:
        """A compiler cache would hide what a build costs."""
        ours = {"FMLC_CACHE_DIR": str(cache), "RUSTC_WRAPPER": ""}
        theirs = {key: value for key, value in os.environ.items() if key != "CARGO_TARGET_DIR"}
        return theirs | self.run_env | ours

    def build_plan(self, name: str, *flags: str) -> Path:
        note(f"Building {name}.fml")
        binary = WORK / "plans" / "".join([name, *flags])
        words = [FMLC, "build", BENCHES / "plans" / f"{name}.fml", "-o", binary, *flags]
        Command(words, WORK, self.build_env()).run()
        return binary

    def build_by_hand(self) -> Path:
        note("Building the hand-written client")
        folder = WORK / "by-hand"
        copy_by_hand(folder)
        Command(["cargo", "build", "--release"], folder, self.build_env()).run()
        return folder / "target" / "release" / "by-hand"

    def python_scripts(self) -> list[Path]:
        """The programs for BAML and LangGraph, ready to run with `PYTHON`."""
        if not self.with_python:
            return []
        note("Installing BAML and LangGraph")
        if not PYTHON.exists():
            Command([sys.executable, "-m", "venv", WORK / "venv"], WORK).run()
        Command([PYTHON, "-m", "pip", "install", "-r", BENCHES / "requirements.txt"], WORK).run()
        shutil.copytree(BENCHES / "baml", WORK / "baml", dirs_exist_ok=True)
        Command([PYTHON.with_name("baml-cli"), "generate"], WORK / "baml").run()
        return [WORK / "baml" / "main.py", BENCHES / "langgraph" / "main.py"]
