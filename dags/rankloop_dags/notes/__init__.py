"""Reads the notes that the UI shows for a DAG and its tasks, from KIND.md in this folder."""

import re
from importlib.resources import files


def notes_on(kind: str) -> tuple[str, dict[str, str]]:
    """The text before the first heading, and the text under each `## task, task` heading."""
    summary, *sections = _sections(kind)
    _, *shared = _sections("shared")
    tasks = {}
    for section in shared + sections:
        heading, _, text = section.partition("\n")
        tasks.update(dict.fromkeys(heading.split(", "), text.strip()))
    return summary.strip(), tasks


def _sections(name: str) -> list[str]:
    text = files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8")
    return re.split(r"^## ", text, flags=re.MULTILINE)
