"""Writes the table of instructions in docs/ptx.md: `python -m tests.manual`."""

import re
from pathlib import Path

from guru.execute.isa.table import TABLE

PAGE = Path(__file__).parents[1] / "docs" / "ptx.md"
HEAD = "| Instruction | Types | Modifiers |\n|---|---|---|\n"


def listed(groups):
    """Matrix shapes are many, so they are folded into one word."""
    words = {re.sub(r"^m64n\d+", "m64nN", word) for group in groups for word in group}
    return " ".join(sorted(words))


def page():
    rows = {}
    for opcode, forms in sorted(TABLE.items()):
        if not opcode.startswith("#"):
            types = listed(group for form in forms for group in form.types.values())
            modifiers = listed(group for form in forms for group in form.required + form.optional)
            rows.setdefault((types, modifiers), []).append(f"`{opcode}`")
    lines = (f"| {' '.join(names)} | {' | '.join(cells)} |\n" for cells, names in rows.items())
    return PAGE.read_text("utf-8").partition(HEAD)[0] + HEAD + "".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
