"""`piphen microbrain`: list, load, unload and call the modules of a running fleet."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="List, load, unload and call micro-brains.", no_args_is_help=True)
_Module = Annotated[
    str, Argument(metavar="MODULE", help="An entry point that is installed on the host.")
]
_Host = Annotated[str, Option(metavar="NAME", help="Needed if several hosts are running.")]


@app.command("list")
def list_modules() -> None:
    """Show each host's modules, and what else it could load."""
    from piphen_ros.nodes.guest import Guest
    from piphen_ros.nodes.microbrain_desk import Desk

    with Guest() as client:
        desk = Desk(client)
        for name, host in desk.hosts.items():
            typer.echo(name)
            for module in host.modules:
                typer.echo(f"  {module.name:16} {module.summary}")
            for spare in sorted(set(desk.installed(name)) - {m.name for m in host.modules}):
                typer.echo(f"  {spare:16} not loaded")


@app.command()
def load(name: _Module, host: _Host = "") -> None:
    """Start a module, and wait until it is ready."""
    from piphen_ros.nodes.guest import Guest
    from piphen_ros.nodes.microbrain_desk import Desk

    with Guest() as client:
        typer.echo(Desk(client).load(name, host))


@app.command()
def unload(name: _Module, host: _Host = "") -> None:
    """Stop a module, whatever it is doing."""
    from piphen_ros.nodes.guest import Guest
    from piphen_ros.nodes.microbrain_desk import Desk

    with Guest() as client:
        typer.echo(Desk(client).unload(name, host))


@app.command()
def call(
    capability: Annotated[
        str, Argument(metavar="CAPABILITY", help="A module's name, or a capability.")
    ],
    request: Annotated[
        str, Argument(metavar="REQUEST", help="JSON, or - to read it from standard input.")
    ],
    deadline: Annotated[float, Option(metavar="SECONDS", help="How long to wait.")] = 60.0,
) -> None:
    """Put a request to the best host, as a robot would, and print the reply."""
    from piphen_ros.microbrains.module import MAX_BYTES
    from piphen_ros.nodes.guest import Guest
    from piphen_ros.nodes.microbrain_desk import Desk

    if request == "-":
        piped = typer.get_binary_stream("stdin").read(MAX_BYTES + 1)
        request = piped.decode(errors="surrogateescape")
    with Guest() as client:
        typer.echo(Desk(client).call(capability, request, deadline))


@app.command()
def plan(
    task: Annotated[str, Argument(metavar="TASK", help="A shipped task's name, or a task file.")],
) -> None:
    """Show who would move what, from what the robots have seen so far. Nothing moves."""
    from piphen_ros.nodes.guest import Guest
    from piphen_ros.nodes.microbrain_queries import preview
    from piphen_ros.planning.task import Task

    wanted = Task.find(task)
    with Guest() as client:
        typer.echo(preview(client, wanted))


@app.command("name")
def name_object(
    words: Annotated[list[str], Argument(metavar="WORDS", help="As for `piphen where`.")],
) -> None:
    """Find an object, and have a host's image model name it from the robot's picture."""
    from piphen_ros.nodes.inquiry import Inquirer
    from piphen_ros.nodes.microbrain_queries import identify
    from piphen_ros.sharing.lookup.sentences import say

    with Inquirer() as inquirer:
        answer = inquirer.where(" ".join(words))
        if not answer.found:
            typer.echo(say(answer), err=True)
            raise typer.Exit(1)
        crop, _ = inquirer.picture(answer.found[0])
        name = identify(inquirer, crop)
        typer.echo(f"{answer.found[0].id}: {name.label} ({name.confidence:.2f}, {name.source})")


@app.command()
def host(
    file: Annotated[Path, Argument(metavar="FLEET.yaml", help="The fleet file.")],
    name: Annotated[
        str, Argument(metavar="NAME", help="For the new host. It need not be in the file.")
    ],
) -> None:
    """Run one more host on this machine, until Ctrl-C."""
    from functools import partial

    from piphen_ros.fleet.config import Fleet
    from piphen_ros.fleet.processes import extra_host
    from piphen_ros.nodes.supervisor import keep_running, started

    fleet = Fleet.load(file)
    with started(fleet, [extra_host(fleet, file, name)]) as children:
        typer.echo(f"started {name} (pid {children[0].pid}): microbrain_host")
        keep_running(children, partial(typer.echo, err=True))
