"""An option's value such as 9x6."""

import re

import click


def pair(_ctx: click.Context, _param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9]\d{0,4})\s*[x\u00d7*,]\s*([1-9]\d{0,4})\s*", text.lower())
    if not match:
        raise click.BadParameter(f"{text!r} should be two whole numbers with an x between them.")
    return int(match[1]), int(match[2])
