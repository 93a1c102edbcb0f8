"""What a process that serves a crowd asks of the system."""

import os
import sys

MOST_CONNECTIONS = 10_000
_OTHER_FILES = 200


def allow_many_sockets() -> None:
    """The usual limit is 1,024 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < (wanted := MOST_CONNECTIONS + _OTHER_FILES):
            allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def give_way_to_the_rules() -> None:
    if sys.platform != "win32":
        os.nice(5)
