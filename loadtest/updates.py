"""How long `--update` with nothing to do, and `--check`, take for a file in three languages."""

import argparse
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from loadtest.benchmark.served import TWINSERVE
from loadtest.growth import SHAPES, texts

FILES = ("keys.json", "keys.yml", "messages.po", "units.xlf")
LANGUAGES = ("de", "fr", "cs")
RUNS = 3


def seconds(name: str, entries: int) -> list[float]:
    """A memory stands in for the model in the first translation."""
    with TemporaryDirectory() as folder:
        Path(folder, name).write_text(str(SHAPES[name](entries)))
        rows = (
            ",".join([text, *(f"{text} {tag}" for tag in LANGUAGES)]) for text in texts(entries)
        )
        Path(folder, "memory.csv").write_text("\n".join([",".join(["en", *LANGUAGES]), *rows]))

        def run(*flags: str) -> float:
            command = ["translate", name, "-t", ",".join(LANGUAGES), "-o", f"{{lang}}/{name}"]
            start = time.perf_counter()
            subprocess.run(
                [*TWINSERVE[:-1], *command, *flags], cwd=folder, capture_output=True, check=True
            )
            return time.perf_counter() - start

        run("--source", "en", "--memory", "memory.csv")
        return [
            statistics.median(run(flag) for _ in range(RUNS)) for flag in ("--update", "--check")
        ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m loadtest.updates", description=__doc__)
    parser.add_argument("--entries", type=int, default=5000)
    entries = parser.parse_args().entries
    print("| file | --update (s) | --check (s) |")
    for name in FILES:
        print(f"| {name} | " + " | ".join(f"{each:.2f}" for each in seconds(name, entries)) + " |")


if __name__ == "__main__":
    main()
