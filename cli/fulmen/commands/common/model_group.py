"""A group with a command for each model in the registry."""

from collections.abc import Callable, Mapping

import typer

from fulmen.commands.common.lazy import SharedCommand, lazy_group
from fulmen_models.entries import ModelEntry
from fulmen_models.registry import MODELS


def model_group(
    package: str,
    summary: str,
    module_of: Callable[[ModelEntry], str | None],
    others: Mapping[str, str] = {},
) -> typer.Typer:
    """`module_of` names the module of `package` that serves a model, or None if none does."""
    summaries, shared = dict(others), {}
    for name, entry in MODELS.items():
        if module := module_of(entry):
            summaries[name] = entry.summary
            if module != name:
                shared[name] = SharedCommand(module, entry.description)
    return lazy_group(package, summary, summaries, shared)
