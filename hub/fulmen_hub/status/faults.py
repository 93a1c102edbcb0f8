"""Everything that is wrong with a site."""

from collections.abc import Iterator

from fulmen_hub.messages.view import View


def faults_in(view: View) -> Iterator[tuple[str, str]]:
    """The hub's faults, and those of every station and feed that is in service."""
    yield from view.faults.items()
    out = view.out_of_service_until_s
    for name, station in view.stations.items():
        yield from ((f"{name}/{part}", problem) for part, problem in station.problems.items())
    for name, feed in view.feeds.items():
        if feed.problem and name not in out:
            yield name, feed.problem
