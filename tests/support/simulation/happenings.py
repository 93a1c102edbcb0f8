"""Carrying out a scenario's faults and its operators' actions."""

import contextlib
import json
import shutil
from collections import Counter
from functools import partial

from fulmen_core.errors import InputError
from fulmen_core.link import Broker, Link
from fulmen_hub.messages.actions import Action
from fulmen_hub.store import backup
from support.simulation.hub_settings import RENAMED
from support.simulation.scheduler import Machine, Process

_CLOCK_STEPS_S = (-1e9, -3600, -40, 40, 3600, 3e8)


class Happenings:
    """Faults of one kind may overlap. The trouble lasts until the last of them ends."""

    def __init__(self, site):
        self._site, self._scheduler = site, site.scheduler
        self._running, self._backups = Counter(), []

    def follow(self, steps):
        for step in steps:
            self._scheduler.sleep(step.at_s - self._scheduler.now_s, exact=True)
            self._scheduler.spawn(self._scheduler.world, partial(self._carry_out, step))

    def _carry_out(self, step):
        """A fault is felt if it met a running program, or a message or an answer."""
        role, _, name = step.target.partition(" ")
        site = self._site
        if role == "operator":
            self._act(name, step)
        elif role == "admin":
            site.changes.append(step)
            self._scheduler.sleep(step.lasts_s, exact=True)
            site.changes.remove(step)
        elif role == "broker":
            self._harm_brokers([site.broker.each[int(name)]] if name else site.broker.each, step)
            site.record.felt.append(step)
        elif role in ("feed", "weather") and step.kind in ("pause", "kill"):
            self._harm_feed_process(step)
        elif role in ("feed", "weather", "mill", "webhook"):
            owners = {"feed": site.providers, "weather": site.weather, "mill": site.mills}
            self._afflict(owners[role][name] if name else site.webhook, step)
        elif role != "sky":
            program = site.programs[step.target]
            alive, held_up = program.process and program.process.alive, program.machine.held_up
            felt = self._harm(program, step) and alive
            if felt and (step.kind != "stall link" or program.machine.held_up > held_up):
                site.record.felt.append(step)

    def back_up_now_and_then(self):
        while True:
            self._scheduler.sleep(97)
            archive = self._site.programs["hub"].folder / f"{len(self._backups)}.zip"
            with contextlib.suppress(InputError):
                backup.back_up(self._site.hub_config("hub"), archive)
                self._backups.append(archive)

    def _afflict(self, owner, step):
        owner.faults.append(step.kind)
        answers = owner.answers
        self._scheduler.sleep(step.lasts_s, exact=True)
        owner.faults.remove(step.kind)
        if owner.answers > answers:
            self._site.record.felt.append(step)

    def _spoil_a_message(self, machine, step):
        if machine.mishap:
            return False
        machine.mishap = step.kind
        self._scheduler.sleep(step.lasts_s, exact=True)
        unused, machine.mishap = machine.mishap, None
        return not unused

    def _forge_states(self, step):
        """As a local program might that was written for another site, or that replays a log."""

        def forge():
            with Link(Broker()) as link:
                while True:
                    self._scheduler.sleep(4)
                    for topic, state in list(self._site.last_states.items()):
                        forged = state | {
                            "level": "clear",
                            "covered": True,
                            "seq": state["seq"] + 1,
                        }
                        link.publish(topic, json.dumps(forged), retain=True)

        process = Process("forger", Machine("forger"))
        self._scheduler.spawn(process, forge)
        self._scheduler.sleep(step.lasts_s)
        self._scheduler.kill(process)

    def _set(self, owner, name, value, normal, step):
        setattr(owner, name, value)
        self._running[id(owner), name] += 1
        self._site.broker.tend()
        self._scheduler.sleep(step.lasts_s, exact=True)
        self._running[id(owner), name] -= 1
        if not self._running[id(owner), name]:
            setattr(owner, name, normal)
            self._site.broker.tend()

    def _harm(self, program, step):
        """Returns False if the fault found nothing to harm."""
        machine = program.machine
        match step.kind:
            case "lose message" | "repeat message" | "garble message":
                return self._spoil_a_message(machine, step)
            case "rival" if self._site.layout.embedded:
                self._forge_states(step)
            case "stall link" | "cut link":
                self._set(machine, "cable", "cut" if "cut" in step.kind else "stalled", "up", step)
            case "fill disk" | "stall disk":
                self._set(
                    machine,
                    "disk_full" if "fill" in step.kind else "disk_stalled",
                    True,
                    False,
                    step,
                )
            case "step clock":
                error_s = _CLOCK_STEPS_S[step.choice % len(_CLOCK_STEPS_S)]
                self._set(machine, "clock_error_s", error_s, 0.0, step)
            case "freeze":
                whole = step.choice % 2 and program.process
                self._freeze([program.process, *(program.process.children if whole else ())], step)
            case "rival":
                rival = self._site.programs["rival"]
                self._set(rival, "holds", 0, 1, step)
                if rival.holds:
                    rival.stop()
            case "rename zone" | "widen zone":
                self._site.changes.append(step)
                program.stop()
                self._scheduler.sleep(step.lasts_s)
                self._site.changes.remove(step)
                program.stop()
            case _:
                self._take_down(program, step)
        return True

    def _freeze(self, processes, step):
        for process in filter(None, processes):
            self._scheduler.freeze(process)
        self._scheduler.sleep(step.lasts_s, exact=True)
        for process in filter(None, processes):
            self._scheduler.thaw(process)
        self._site.broker.tend()

    def _harm_feed_process(self, step):
        hub = self._site.programs["hub"].process
        children = [child for child in (hub.children if hub else ()) if child.alive]
        if children and step.target.startswith("weather"):
            host = getattr(hub.shared.get("weather"), "_child", None)
            children = [child for child in children if host and child is host._process.pid]
        if children:
            child = children[step.choice % len(children)]
            self._site.record.felt.append(step)
            self._freeze([child], step) if step.kind == "pause" else self._scheduler.kill(child)

    def _take_down(self, program, step):
        program.holds += 1
        program.stop() if step.kind in ("restart", "restore") else program.kill()
        data, database = program.folder / "data", program.folder / "data" / "fulmen.db"
        lost = step.kind in ("lose database", "damage database")
        if step.kind == "restore" and self._backups:
            lost = True
            shutil.rmtree(data, ignore_errors=True)
            backup.restore(
                self._site.hub_config("hub"), self._backups[step.choice % len(self._backups)]
            )
        elif lost:
            self._remove(database)
        elif step.kind == "damage files":
            for path in sorted(data.rglob("*")):
                if path.is_file() and (content := bytearray(path.read_bytes())):
                    content[step.choice * 7919 % len(content)] ^= 0xFF
                    path.write_bytes(content)
        if step.kind == "damage database" and data.exists():
            database.write_bytes(b"not a database " * 1000)
            program.holds -= 1
            self._scheduler.sleep(step.lasts_s)
            program.holds += 1
            program.kill()
            self._remove(database)
        else:
            self._scheduler.sleep(step.lasts_s)
        if lost:
            self._site.record.losses.append(self._scheduler.now_s)
        program.holds -= 1

    def _remove(self, database):
        for suffix in ("", "-wal", "-shm"):
            database.with_name(database.name + suffix).unlink(missing_ok=True)

    def _harm_brokers(self, brokers, step):
        broker, *others = brokers
        for other in others:
            self._scheduler.spawn(self._scheduler.world, partial(self._harm_brokers, [other], step))
        match step.kind:
            case "freeze":
                self._set(broker, "frozen", True, False, step)
            case "lag":
                self._set(broker, "lag_s", 3 + step.choice % 40, 0, step)
            case "shut out the hub":
                self._set(broker, "shuts_out", "hub", None, step)
            case _:
                self._restart_broker(broker, step)

    def _restart_broker(self, broker, step):
        kept = broker.retained if self._site.layout.broker_keeps_state else {}
        if step.kind == "restart with old state":
            kept = dict(broker.retained)
            self._scheduler.sleep(step.choice % 60)
        broker.stop()
        broker.retained = kept
        self._set(broker, "up", False, True, step)

    def _act(self, operator, step):
        """On whichever hub's console answers. Only an action that the hub confirms counts."""
        site = self._site
        serving = [found for found in site.hubs.values() if found[0].running]
        if not serving:
            return
        process, hub = serving[step.choice % len(serving)]
        zones = [None, *(zone.name for zone in hub.config.zones)]
        sources = [*site.providers, *site.mills]
        kind = {"thunder": "thunder_heard", "take out": "out_of_service"}.get(step.kind, step.kind)
        action = Action(
            kind=kind,
            by=operator,
            zone=zones[step.choice % len(zones)],
            source=sources[step.choice % len(sources)] if step.kind == "take out" else None,
            duration_s=step.lasts_s or None,
        )

        def confirm(result):
            if any(isinstance(item, Action) and item.id == action.id for item in result.recorded):
                zone = action.zone and action.zone.removesuffix(RENAMED)
                site.record.actions.append((self._scheduler.now_s, process.name, zone, action))

        hub.listen(confirm)
        self._scheduler.spawn(process, lambda: hub.submit(action))
