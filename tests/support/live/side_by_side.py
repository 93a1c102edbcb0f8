"""Running a module's tests at the same time, since each of them mostly waits."""

import functools
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.live.lab import Lab, Shared


def side_by_side(scenario):
    """Makes a test of `scenario(lab, ...)`. Its module must import the fixture `outcome`."""

    @functools.wraps(scenario)
    def test(outcome, request, **_):
        outcome(request.node)

    names = ["outcome", "request", *list(inspect.signature(scenario).parameters)[1:]]
    test.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    )
    # The first test to be asked may wait for all the others' processes to start.
    return pytest.mark.timeout(900)(test)


@pytest.fixture(scope="module")
def outcome(request, tmp_path_factory):
    """Starts the module's selected tests. Gives a function that waits for one and raises as it."""
    items = [item for item in request.session.items if item.path == request.path]

    def run(item, lab):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        with lab:
            item.function.__wrapped__(lab, **parameters)

    with (
        Shared(tmp_path_factory.mktemp("live")) as shared,
        ThreadPoolExecutor(len(items)) as pool,
    ):
        labs = [Lab(shared, f"site{number}") for number in range(len(items))]
        futures = {item: pool.submit(run, item, lab) for item, lab in zip(items, labs, strict=True)}
        yield lambda item: futures[item].result()
        shared.over.set()
