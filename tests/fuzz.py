"""Mutates valid files, and runs them. For a long run: `python -m tests.fuzz SEED COUNT PTX ...`."""

import faulthandler
import random
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import guru
from guru.execute.isa.table import TABLE
from guru.ptx.types import TYPES

TOKEN = re.compile(r"[%$\w]+|\s+|.")
NUMBERS = ["0", "1", "-1", "3", "33", "64", "1025", "65536", "2147483648", "1" + "0" * 22, "0.5"]
WORDS = [
    *TABLE,
    *TYPES,
    *["global", "shared", "local", "const", "param", "v2", "v4", "sync", "_", "%tid", "%laneid"],
]
NOISE = [*"{}[](),;:.@!|<>-+=\"'#\n", "/*", "true", "nan", "[]", "é"]


def mutated(text, rng):
    """Most changes swap like for like, so that the result gets past the parser."""
    lines = text.split("\n")
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        here, there = rng.randrange(len(lines)), rng.randrange(len(lines))
        tokens, roll = TOKEN.findall(lines[here]) or [""], rng.random()
        words = [n for n, token in enumerate(tokens) if re.match(r"[%$\w]", token)]
        if roll < 0.2:
            tokens = [rng.choice(["", lines[there], lines[here] + lines[there]])]
        elif roll < 0.3 or not words:
            tokens[rng.randrange(len(tokens))] = rng.choice(["", *NOISE])
        else:
            at = rng.choice(words)
            alike = re.findall(rf"(?<![%$\w]){re.escape(tokens[at][0])}[$\w]*", text) or WORDS
            is_number = tokens[at][0].isdigit()
            pools = [NUMBERS] if is_number else [alike, alike, WORDS, NUMBERS]
            tokens[at] = rng.choice(rng.choice(pools))
        lines[here] = "".join(tokens)
    return "\n".join(lines)


def outcome(path):
    """Anything but a GuruError is let through."""
    try:
        program = guru.load(path)
        program.endless_after = 200_000
        program.simulate().to_dict()
    except guru.KernelFault:
        return "faulted"
    except guru.GuruError:
        return "refused"
    return "ran"


def main():
    seed, count, *files = sys.argv[1:]
    faulthandler.enable()
    folder, counts = Path(tempfile.mkdtemp()), Counter()
    for number in range(int(seed), int(seed) + int(count)):
        rng, path = random.Random(number), folder / f"{number}.ptx"
        path.write_text(mutated(Path(rng.choice(files)).read_text("utf-8", "replace"), rng))
        try:
            counts[outcome(path)] += 1
            path.unlink()
        except Exception:
            counts["escaped"] += 1
            print(path, traceback.format_exc(-2), flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
