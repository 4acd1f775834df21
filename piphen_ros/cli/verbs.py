"""The table of verbs. Only the one that runs is imported, so none waits for the others."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

_SECTIONS = {
    "Run": ("demo", "up", "arm", "task", "policy", "microbrain"),
    "Watch and ask": ("status", "view", "where"),
    "Stop and recover": ("stop", "release", "park", "open", "jog"),
    "Set up": ("init", "doctor", "calibrate", "sysid", "local", "sdf"),
    "Data": ("record", "replay", "perceive", "teach", "predict", "model", "train", "bench"),
}
_MODULES = {"open": "open_gripper", "bench": "bench.group"}
"""A verb's module has its name, unless it is listed here. In it is `app`, or else a function of
that name, and perhaps its `SETTINGS`."""


class Verbs(TyperGroup):
    """Builds each verb when it is asked for, and lists them in sections."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = {name: None for names in _SECTIONS.values() for name in names}
        super().__init__(**settings)

    def get_help_option(self, ctx: Any) -> Any:
        """See `_unvalidated`."""
        return _unvalidated(super().get_help_option(ctx))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """A verb, or None if there is none of that name."""
        if cmd_name not in self.commands:
            return None
        name = _MODULES.get(cmd_name, cmd_name)
        module, holder = import_module(f"{__package__}.{name}"), typer.Typer(rich_markup_mode=None)
        if hasattr(module, "app"):
            holder.add_typer(module.app, name=cmd_name)
        else:
            holder.command(cmd_name, **getattr(module, "SETTINGS", {}))(getattr(module, name))
        verb: Any = get_group(holder).commands[cmd_name]
        for each in verb, *getattr(verb, "commands", {}).values():
            each.short_help = each.help.partition("\n\n")[0]  # Or else lists would cut it short.
            _unvalidated(each.get_help_option(ctx))
        return verb

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the verbs."""
        for title, names in _SECTIONS.items():
            rows = [(name.ljust(10), self.get_command(ctx, name).short_help) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def _unvalidated(flag: Any) -> Any:
    """Typer takes 0.1 s to load pydantic for any value but a bool, even an absent `--help`."""
    flag.default = False
    return flag
