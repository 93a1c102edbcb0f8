"""`fulmen demo`."""

import contextlib
import tempfile
import time
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from fulmen.demo.site import demo_config
from fulmen.demo.storm import TICK_S, Storms
from fulmen.lazy import command_app
from fulmen.rig.replay import Lockstep, describe
from fulmen_core.alerts import Level
from fulmen_core.process import stop_on_signals
from fulmen_hub.broker import embedded_broker

app = command_app()

# Simulated seconds in a real one. The wait for the first all-clear goes as fast as it can.
SPEED = 40.0


@app.command()
def demo(
    browser: Annotated[bool, typer.Option(help="Open the console.")] = True,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The console's port.")] = 8080,
    once: Annotated[
        bool, typer.Option("--once", help="Run one storm at full speed, with no console, and exit.")
    ] = False,
) -> None:
    """Run a broker, a hub, edge agents and simulated storms, and print each change of level."""
    stop = stop_on_signals()
    with contextlib.ExitStack() as exits:
        folder = Path(exits.enter_context(tempfile.TemporaryDirectory(prefix="fulmen-demo-")))
        broker_port = exits.enter_context(embedded_broker("127.0.0.1", 0))
        config = demo_config(folder, broker_port, None if once else port)
        storms = Storms(config, time.time() // 600 * 600)
        parts = () if once else ("map", "outputs", "console")
        rig = exits.enter_context(Lockstep(config, storms.now_s, parts))
        typer.echo(f"Simulated storms. MQTT: 127.0.0.1:{broker_port}, fulmen/v1/demo/#", err=True)
        if not once:
            link = f"http://127.0.0.1:{port}/"
            typer.echo(f"Console: {link}\nCtrl-C stops.", err=True)
            if browser:
                webbrowser.open(link)
        paced = False
        while not stop.is_set():
            for tick in storms.next():
                began_s = time.monotonic()
                for event in rig.step(*tick).events:
                    typer.echo(describe(event))
                    paced = not once and (paced or event.level is not Level.UNKNOWN)
                if stop.wait(paced * (TICK_S / SPEED - (time.monotonic() - began_s))):
                    break
            if once:
                break
