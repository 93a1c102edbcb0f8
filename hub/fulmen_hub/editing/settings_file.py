"""One site's `hub.toml` and the settings in force. Every change goes through here."""

import contextlib
import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fulmen_core.errors import InputError
from fulmen_core.settings import MAX_CONFIG_BYTES
from fulmen_core.supervisor import describe
from fulmen_hub.editing import keys, on_disk
from fulmen_hub.editing.edits import Draft
from fulmen_hub.editing.layout import rewritten
from fulmen_hub.editing.log import ChangeLog, Version
from fulmen_hub.editing.merging import merged
from fulmen_hub.editing.on_disk import Snapshot
from fulmen_hub.editing.problems import Conflict, checked
from fulmen_hub.editing.sentences import sentences
from fulmen_hub.editing.tables import Table, normalised
from fulmen_hub.messages.notice import in_words
from fulmen_hub.messages.settings_change import How
from fulmen_hub.settings.changes import NEED_A_RESTART
from fulmen_hub.settings.hub import HubConfig
from fulmen_hub.setup.files import write_private

log = logging.getLogger(__name__)

# The author of an edit that was made in the file itself.
BY_HAND = "someone at the hub's machine"
THE_HUB = "the hub"
_LOOK_AGAIN_S = 2.0
_RECENT = 20


@dataclass(frozen=True)
class HandEdit:
    """What has been edited in the file and not taken in, or else why the file cannot be used."""

    changes: list[str]
    problem: str | None = None


class SettingsFile:
    """Any thread may use it, and other processes may have the same file open.

    `config` is in force. The hub sets `running` to it once it has taken it, and `shared` to
    `version` once a standby could find that.
    """

    def __init__(self, path: Path, start: Snapshot) -> None:
        self.path, self.folder, self.start = path, path.absolute().parent, start
        self.config = self.running = checked(start.table, self.folder)
        self.log = ChangeLog(self.config.state_dir / "settings")
        self.key_folder = key_folder_of(self.config.state_dir, self.folder)
        self._seen = max(self.log.numbers(), default=0)
        self.version = self.log.newest() or self._version(None, start, BY_HAND, "file", number=0)
        self.shared: Version | None = None
        self.problem: str | None = None
        self.sharing_problem: str | None = None
        self._lock = threading.RLock()
        self._look_again_s = 0.0

    @property
    def revision(self) -> str:
        return self.revision_of(self.version)

    def revision_of(self, version: Version) -> str:
        """Changes with the settings and with the file. The salt keeps it from telling a secret."""
        digest = hashlib.sha256(version.salt.encode() + self._content())
        return f"{version.number}-{digest.hexdigest()[:16]}"

    @property
    def needs_restart(self) -> list[str]:
        return keys.need_a_restart(self.start.table, self.version.after.table)

    def check(self, draft: Draft) -> HubConfig:
        """What the hub would run. The keys that need a restart stay as they are running."""
        table = keys.with_keys_of(self.start.table, draft.table, NEED_A_RESTART)
        return checked(table, self.folder, draft.edited)

    def hand_edit(self) -> HandEdit | None:
        version = self.version
        try:
            table = on_disk.read(self.path).table
        except (InputError, OSError) as error:
            return HandEdit([], cause_of(error))
        return None if table == version.in_file else HandEdit(sentences(version.in_file, table))

    def refresh(self) -> None:
        """Takes in what another process has logged, and notices a bad file being put right."""
        with self._lock:
            if self.log.has(self._seen + 1):
                with self._changing():
                    pass
            if self.problem and time.monotonic() >= self._look_again_s:
                self._look_again_s = time.monotonic() + _LOOK_AGAIN_S
                if not (edit := self.hand_edit()):
                    self.problem = None
                elif not edit.problem:
                    self.problem = "it is in order now, but not taken in: run fulmen reload"

    def refuse(self, error: InputError | OSError) -> None:
        self.problem = f"the settings that worked last run on, because of this: {cause_of(error)}"
        log.error("%s: %s", self.config.site, self.problem)

    def begin(self, *, is_older: bool = False) -> None:
        """Takes in the file as a hub found it at its start. A full disk does not stop that.

        Of a file that `is_older` than the settings in force, only the machine's own keys count.
        """
        start = self.start
        try:
            with self._changing():
                if not is_older:
                    self._take(start, BY_HAND)
                    return
                table = keys.with_keys_of(
                    start.table, self.version.after.table, keys.OF_THE_MACHINE
                )
                said = f"{self.path.name} is an older copy, so the newer settings stay in force."
                after = Snapshot(text=start.text, table=table)
                self._append(after, THE_HUB, "file", changes=[said], file=start.table)
        except OSError as error:
            log.error("the log of settings cannot be written: %s", cause_of(error))
            if start.table != self.version.in_file and not is_older:
                self.version = self.version.model_copy(update={"after": start, "file": None})
        except InputError as error:
            self.refuse(error)
        finally:
            self._enter(self.version)
            self.running = self.config

    def take_in(self, by: str = BY_HAND, revision: str | None = None) -> None:
        """Puts a hand edit into force. A bad file changes nothing, and raises."""
        with self._changing(revision):
            self._take(on_disk.read(self.path), by)

    def put_back(self, by: str, revision: str | None = None) -> None:
        """Drops a hand edit. The file as it was edited is kept beside the log."""
        with self._changing(revision):
            self._refuse_if_unwritable()
            kept, version, old = self.log.folder / "discarded.toml", self.version, self._content()
            write_private(kept, old.decode(errors="replace"))
            text = rewritten(version.after.text, version.in_file, version.after.table)
            said = f"Drops what was edited in {self.path.name}. That text is kept in {kept}."
            self._write(old, self._verified(text, version.after.table), by, "file", changes=[said])

    def save(
        self, change: Callable[[Table], Draft], by: str, how: How, revision: str | None = None
    ) -> Version:
        """Makes a change whole, or raises `Invalid` or `Conflict` and changes nothing."""
        with self._changing(revision):
            self._refuse_if_unwritable()
            old = self._content()
            if edit := self.hand_edit():
                raise Conflict(
                    f"{self.path.name} has been edited by hand: take that in or drop it first."
                    f" {edit.problem or ' '.join(edit.changes[:3])}"
                )
            draft = change(self.version.after.table)
            self.check(draft)
            if draft.table != self.version.after.table:
                after = self._rewritten(old, draft)
                draft.write_key_files(self.folder)
                self._write(old, after, by, how, undoes=draft.undoes and draft.undoes.number)
            return self.version

    def adopt(self, change: Callable[[Table], Draft], by: str, change_id: str) -> None:
        """Puts another hub's change into force, even if the file cannot be changed now."""
        with self._changing():
            draft, version = change(self.version.after.table), self.version
            if draft.table == version.after.table:
                return
            self.check(draft)
            draft.write_key_files(self.folder)
            old = self._content()
            if not (on_disk.why_unwritable(self.path) or self.hand_edit()):
                with contextlib.suppress(Conflict):
                    self._write(old, self._rewritten(old, draft), by, "other hub", id=change_id)
                    return
            after = Snapshot(text=version.after.text, table=draft.table)
            self._append(after, by, "other hub", id=change_id, file=version.in_file)

    @contextlib.contextmanager
    def _changing(self, revision: str | None = None) -> Iterator[None]:
        with self._lock, self.log.locked():
            if (seen := max(self.log.numbers(), default=0)) > self._seen:
                self._seen = seen
                self._enter(self.log.newest() or self.version)
            if revision is not None and revision != self.revision:
                raise Conflict(self._what_came_between(revision))
            yield

    def _what_came_between(self, revision: str) -> str:
        version = self.version
        if revision.partition("-")[0] == str(version.number):
            return f"{self.path.name} was edited by hand after you opened the settings: look again"
        return (
            f"{version.by} changed the settings after you opened them: look again before you save."
            f" {' '.join(version.changes[:3])}"
        )

    def _take(self, found: Snapshot, by: str) -> None:
        version, table = self.version, found.table
        if version.file:
            # The file lacks newer settings, so only what was edited in it is new.
            table = normalised(merged(version.file, version.after.table, table)[0])
        if not version.number:
            self._append(found, by, "file", before=None, changes=["The settings as first read."])
        elif found.table != version.in_file or found.text != version.after.text:
            changes = sentences(version.after.table, table) or ["Changes no setting."]
            if lost := self._taken_back(table):
                numbers = in_words([str(one.number) for one in lost])
                authors = in_words(list(dict.fromkeys(one.by for one in lost)))
                which = "changes" if len(lost) > 1 else "change"
                changes.append(f"This undoes {which} {numbers}, which {authors} made.")
            after, file = Snapshot(text=found.text, table=table), found.table
            file_if_behind = None if file == table else file
            undoes = lost[-1].number if lost else None
            self._append(after, by, "file", changes=changes, file=file_if_behind, undoes=undoes)
        self.problem = None

    def _taken_back(self, table: Table) -> list[Version]:
        """The changes that a hand edit wholly undoes, as an edit of an older copy does."""
        lost: list[Version] = []
        for number in self.log.numbers()[:_RECENT]:
            change = self.log.read(number, Version)
            if not (change and change.before) or change.how == "file":
                break
            undo = change.after.table, change.before.table
            was_there = merged(*undo, self.version.after.table)[0] != self.version.after.table
            if was_there and merged(*undo, table) == (table, []):
                lost.insert(0, change)
        return lost

    def _rewritten(self, old: bytes, draft: Draft) -> Snapshot:
        before = draft.undoes and draft.undoes.before
        earlier = (before.text, before.table) if before else None
        text = rewritten(old.decode(), self.version.in_file, draft.table, earlier)
        return self._verified(text, draft.table)

    def _verified(self, text: str, table: Table) -> Snapshot:
        if len(text.encode()) > MAX_CONFIG_BYTES:
            raise Conflict(f"{self.path.name} may be {MAX_CONFIG_BYTES:,} bytes at most")
        try:
            snapshot = on_disk.snapshot_of(text, self.path)
        except (InputError, OSError) as error:
            raise Conflict(f"the changed file would not be read: {cause_of(error)}") from error
        if snapshot.table != table:
            raise Conflict(f"{self.path.name} cannot be changed like this from here: edit it")
        return snapshot

    def _write(self, old: bytes, after: Snapshot, by: str, how: How, **facts: Any) -> None:
        """The file goes first: if the hub dies before the log is written, its start logs it."""
        # An editor takes no lock, and checking a large site takes a while.
        if self._content() != old:
            raise Conflict(f"{self.path.name} has just been edited by hand: look again")
        on_disk.write(self.path, after.text.encode())
        try:
            self._append(after, by, how, **facts)
        except BaseException:
            on_disk.write(self.path, old)
            raise
        self.problem = None

    def _append(self, after: Snapshot, by: str, how: How, **facts: Any) -> None:
        before = facts.pop("before", self.version.after)
        version = self._version(before, after, by, how, number=self._seen + 1, **facts)
        config = self.check(self._draft(after.table))
        self.log.append(version)
        self.version, self.config, self._seen = version, config, version.number
        if before:
            log.info("%s changed the settings: %s", by, " ".join(version.changes))

    def _enter(self, version: Version) -> None:
        self.version, self.config = version, self.check(self._draft(version.after.table))

    @staticmethod
    def _version(
        before: Snapshot | None, after: Snapshot, by: str, how: How, **facts: Any
    ) -> Version:
        old = before.table if before else after.table
        facts.setdefault("changes", sentences(old, after.table) or ["Changes the order of tables."])
        can_undo = old != after.table and not keys.need_a_restart(old, after.table)
        return Version(
            time_s=time.time(),
            by=by,
            how=how,
            before=before,
            after=after,
            can_undo=can_undo,
            **facts,
        )

    def _draft(self, table: Table) -> Draft:
        return Draft(table, self.key_folder)

    def _refuse_if_unwritable(self) -> None:
        if reason := on_disk.why_unwritable(self.path):
            raise Conflict(f"the settings cannot be saved: {reason}")

    def _content(self) -> bytes:
        with contextlib.suppress(OSError), self.path.open("rb") as file:
            return file.read(MAX_CONFIG_BYTES + 1)
        return b""


def key_folder_of(state_dir: Path, folder: Path) -> str:
    """Where the keys that an admin types are kept, as the config in `folder` names it."""
    place = state_dir / "keys"
    return (place.relative_to(folder) if place.is_relative_to(folder) else place).as_posix()


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return describe(error)
