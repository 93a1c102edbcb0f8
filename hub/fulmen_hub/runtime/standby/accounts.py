"""Sharing the accounts."""

import logging
from collections.abc import Mapping

from sqlalchemy import Connection

from fulmen_hub.console.accounts import Account, Accounts, SharedAccounts, digest
from fulmen_hub.editing.merging import merged
from fulmen_hub.store import shared_notes
from fulmen_hub.store.queries import read_note

log = logging.getLogger(__name__)

_REMOVED_KEPT = 2000


def reconcile(connection: Connection, site: str, accounts: Accounts, leads: bool) -> bool:
    """Returns False if it must be done again."""
    mine, agreed = accounts.read_with_shared()
    stored = read_note(connection, site, shared_notes.ACCOUNTS)
    theirs = SharedAccounts.model_validate_json(stored) if stored else SharedAccounts()
    if agreed and agreed.generation > theirs.generation:
        # The database was lost, or restored from an older backup.
        shared_notes.swap(connection, site, shared_notes.ACCOUNTS, stored, agreed.model_dump_json())
        return False
    if not (stored or leads):
        return False
    if agreed or not stored:
        joined = _joined(agreed.accounts if agreed else {}, mine, theirs.accounts)
    else:
        # Of a file that was never shared, nobody knows what is new and what has been removed since.
        joined = theirs.accounts
        if dropped := sorted(mine.keys() - joined.keys()):
            log.warning("the site's other hub has no %s: add them again", ", ".join(dropped))
    joined = {k: one for k, one in joined.items() if digest(one.secret) not in theirs.removed}
    shared = theirs
    if joined != theirs.accounts or not stored:
        gone = [digest(one.secret) for name, one in theirs.accounts.items() if name not in joined]
        removed = [*theirs.removed, *gone][-_REMOVED_KEPT:]
        shared = SharedAccounts(generation=theirs.generation + 1, accounts=joined, removed=removed)
        new = shared.model_dump_json()
        if not shared_notes.swap(connection, site, shared_notes.ACCOUNTS, stored, new):
            return False
    if (shared, shared.accounts) != (agreed, mine):
        accounts.take_shared(shared, lambda now: _joined(mine, now, shared.accounts))
    return True


def _joined(
    base: Mapping[str, Account], mine: Mapping[str, Account], theirs: Mapping[str, Account]
) -> dict[str, Account]:
    """A removal by either side stands. Where both changed a role or a password, theirs does."""
    joined = {name: one for name, one in {**mine, **theirs}.items() if name not in base}
    for name in base.keys() & mine.keys() & theirs.keys():
        fields, _ = merged(*(side[name].model_dump() for side in (base, mine, theirs)))
        joined[name] = Account.model_validate(fields)
    return {name: joined[name] for name in {**theirs, **mine} if name in joined}
