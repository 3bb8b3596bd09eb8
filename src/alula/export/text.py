"""Filling the templates of source files."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from alula.airframes.schema import Airframe


def safe_name(airframe: Airframe) -> str:
    """Fit to stand in a comment, or on one line of a firmware's file."""
    return re.sub(r"[^\w .,()+-]", "_", airframe.name, flags=re.ASCII)


def safe_comment(text: str) -> str:
    """In ASCII, on one line, and with nothing that opens or closes a comment."""
    text = " ".join(text.replace("²", "^2").replace("±", "+-").replace("×", "x").split())
    return re.sub(r"[^ -~]|(?<=/)\*|\*(?=/)|\?(?=\?)", "_", text)


def render(files: tuple[str, ...], airframe: Airframe, **facts: Any) -> dict[str, str]:
    """The text of each file, by its name."""
    templates = Environment(
        loader=PackageLoader("alula.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    facts |= {"airframe": airframe, "name": safe_name(airframe)}
    return {file: templates.get_template(f"{file}.jinja").render(facts) for file in files}
