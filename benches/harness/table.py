"""Figures and their ratios, as a Markdown table."""

from collections.abc import Callable, Sequence


def duration(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:.0f} s"
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB"


class Table:
    """In each row, the second figure is compared with the first."""

    def __init__(self, *heads: str) -> None:
        self.rows = [[*heads[:3], "Ratio", "Goal", *heads[3:]]]
        self.holds = True

    def add(
        self,
        work: str,
        unit: Callable[[float], str],
        figures: Sequence[float],
        goal: float,
        at_least: bool = False,
    ) -> None:
        ratio = figures[1] / figures[0]
        holds = ratio >= goal if at_least else ratio <= goal
        self.holds &= holds
        verdict = f"{goal:g}x" if holds else f"{goal:g}x MISSED"
        cells = [unit(figure) for figure in figures]
        row = [work, *cells[:2], f"{ratio:.2f}x", verdict, *cells[2:]]
        self.rows.append(row + [""] * (len(self.rows[0]) - len(row)))

    def print(self) -> bool:
        """Prints the table, and says whether every goal holds."""
        widths = [max(map(len, column)) for column in zip(*self.rows)]
        for row in [self.rows[0], ["-" * width for width in widths], *self.rows[1:]]:
            print("|", " | ".join(map(str.ljust, row, widths)), "|")
        print(flush=True)
        return self.holds
