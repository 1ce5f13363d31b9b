"""Runs a program and says what it cost."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

Key = TypeVar("Key")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float

    @staticmethod
    def median(costs: list["Cost"]) -> "Cost":
        return Cost(median(c.seconds for c in costs), median(c.cpu_seconds for c in costs))


@dataclass
class Command:
    words: list[str | Path]
    folder: Path
    env: Mapping[str, str] = field(default_factory=lambda: os.environ)
    check: Callable[[bytes], bool] = lambda _: True
    """Whether stdout shows that the work was done."""

    def run(self) -> Cost:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            began = time.perf_counter()
            child = subprocess.Popen(
                self.words, cwd=self.folder, env=self.env, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - began
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            if child.returncode or not self.check(out.read()):
                sys.exit(f"{self.words} did not do its work:\n{err.read().decode()[-4000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime)

    def peak_bytes(self) -> int:
        """Through GNU time, since a child of ours would be charged with this process's memory."""
        with tempfile.NamedTemporaryFile("r") as figure:
            words = ["/usr/bin/time", "--format=%M", f"--output={figure.name}", *self.words]
            Command(words, self.folder, self.env, self.check).run()
            return int(figure.read()) * 1024


def in_turns(trials: Mapping[Key, Callable[[], Cost]], rounds: int) -> dict[Key, Cost]:
    """The median of each trial. They take turns, so that a busy spell slows all alike."""
    costs = [{key: trial() for key, trial in trials.items()} for _ in range(rounds)]
    return {key: Cost.median([each[key] for each in costs]) for key in trials}


def medians(commands: Iterable[Command], rounds: int) -> list[Cost]:
    return list(in_turns(dict(enumerate(command.run for command in commands)), rounds).values())
