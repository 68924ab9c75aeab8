"""Write the tables of options from their declarations."""

import json
import re
from pathlib import Path

from snake_env import files
from snake_env.arena.rules.options import OPTIONS as ARENA_OPTIONS
from snake_env.base.checks import MAX_STEPS
from snake_env.rules.option import Option
from snake_env.rules.options import OPTIONS

PAGES = {"environment.md": OPTIONS, "arena.md": ARENA_OPTIONS}


def values(option: Option) -> str:
    allowed = [f"`{json.dumps(word)}`" for word in option.words]
    if option.kind is int:
        most = "up" if option.most in (None, MAX_STEPS) else f"to {option.most:,}"
        allowed.insert(0, f"{option.least} {most}")
    if option.kind is float and None not in (option.least, option.most):
        allowed.insert(0, f"{option.least} to {option.most}")
    if option.kind is list:
        allowed.insert(0, "a list")
    return ", ".join(allowed) or {bool: "True, False", float: "a number", str: "text"}[option.kind]


def table(options: dict[str, Option]) -> str:
    rows = ["| option | default | values | meaning |", "|---|---|---|---|"]
    for name, option in options.items():
        default = option.usually if option.default is None else option.default
        shown = f'`"{default}"`' if isinstance(default, str) else default
        rows.append(f"| `{name}` | {shown} | {values(option)} | {option.about} |")
    return "<!-- options -->\n" + "\n".join(rows) + "\n<!-- end -->"


if __name__ == "__main__":
    for name, declared in PAGES.items():
        page = Path(__file__).with_name(name)
        before, after = re.split("(?s)<!-- options -->.*?<!-- end -->", page.read_text("utf-8"))
        with files.replacing(page) as file:
            file.write((before + table(declared) + after).encode())
