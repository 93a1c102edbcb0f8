import pytest

from fulmen_hub.store import subscriptions
from support.push import ADDRESS, PushService
from support.school import School
from support.servers import Mosquitto


@pytest.fixture(scope="module")
def service():
    with PushService() as service, pytest.MonkeyPatch.context() as patch:
        service.stand_in(patch)
        yield service


@pytest.fixture(scope="module")
def running(service, tmp_path_factory):
    folder = tmp_path_factory.mktemp("push")
    with Mosquitto(folder) as broker, School(folder, broker, public={"address": ADDRESS}) as school:
        yield school


@pytest.fixture
def school(running):
    running.all_clear()
    before = dict(running._settings)
    yield running
    with running.hub.engine.begin() as connection:
        subscriptions.remove(connection, "field", subscriptions.read(connection, "field"))
    if running._settings != before:
        running.change(**before)
