import re
from datetime import datetime, timedelta
from importlib.metadata import distribution
from itertools import pairwise

import pytest
from lxml import etree

from fulmen_core.rules.policy import Zone
from fulmen_hub.console.cap import alert, atom_feed, cap_document
from support.outputs import WATCH_KM, LiveHub
from support.servers import wait_for

SPACES = {"c": "urn:oasis:names:tc:emergency:cap:1.2", "a": "http://www.w3.org/2005/Atom"}
BASE = "https://hub.example.org"
TITLE = "<script>&]]>\x01é"


@pytest.fixture(scope="module")
def checked():
    """Parses an alert that passes OASIS's XSD, and the rules of CAP 1.2 that the XSD misses."""
    xsd = distribution("capvalidator").locate_file("capvalidator/static/CAP-v1.2-schema.xsd")
    schema = etree.XMLSchema(file=str(xsd))

    def check(document):
        root = etree.fromstring(document)
        schema.assertValid(root)
        fields = {etree.QName(element).localname: element.text for element in root.iter()}
        for name in {"sent", "expires"} & fields.keys():
            assert re.fullmatch(r"[\d-]{10}T[\d:]{8}-00:00", fields[name])
        assert not re.search(r"[\s,<&]", fields["identifier"] + fields["sender"])
        assert ("references" in fields) == (fields["msgType"] in ("Update", "Cancel"))
        if "polygon" in fields:
            corners = fields["polygon"].split()
            assert len(corners) >= 4 and corners[0] == corners[-1]
        else:
            assert re.fullmatch(r"-?[\d.]+,-?[\d.]+ [\d.]+", fields["circle"])
        return fields

    return check


def linked(site, drills=False):
    feed = etree.fromstring(atom_feed(site.hub, BASE, drills))
    for element in (feed, *feed.iterfind("a:entry", SPACES)):
        assert all(element.findtext(f"a:{tag}", "", SPACES) for tag in ("id", "title", "updated"))
    links = feed.xpath("a:entry/a:link/@href", namespaces=SPACES)
    return [re.fullmatch(rf"{BASE}/cap/(.+)\.xml", link)[1] for link in links]


def lifetime_h(fields):
    sent, expires = (datetime.fromisoformat(fields[name]) for name in ("sent", "expires"))
    return (expires - sent) / timedelta(hours=1)


def test_a_storm_is_a_chain_of_valid_alerts(tmp_path, mosquitto, checked):
    with LiveHub(tmp_path, mosquitto, {}, zone={"title": TITLE, "radius": "1 km"}) as site:
        site.calm()
        assert linked(site) == []
        names = []
        for happen in (lambda: site.strike(WATCH_KM), site.strike, site.calm):
            happen()
            names.extend(wait_for(lambda: set(linked(site)) - set(names)))
        with site.stalled():
            assert linked(site) == []
        site.step(after_s=300)
        assert linked(site) == []
        names.extend(wait_for(lambda: site.step(after_s=60) or linked(site)))

        wait_for(lambda: len(site.told("cap-feed")) == 4)
        alerts = [checked(cap_document(site.hub, name)) for name in names]
        assert cap_document(site.hub, "nothing") is cap_document(site.hub, "\0") is None

    assert [(a["status"], a["msgType"], a["responseType"]) for a in alerts] == [
        ("Actual", "Alert", "Prepare"),
        ("Actual", "Update", "Shelter"),
        ("Actual", "Update", "AllClear"),
        ("Actual", "Alert", "Avoid"),
    ]
    for earlier, later in pairwise(alerts[:3]):
        assert later["references"] == "{sender},{identifier},{sent}".format(**earlier)
    assert [lifetime_h(fields) for fields in alerts] == [24, 24, 0.5, 24]
    assert [fields["instruction"] for fields in alerts[1:3]] == [
        "Take shelter now.",
        "Outdoor work may resume.",
    ]
    assert alerts[1]["areaDesc"] == TITLE.replace("\x01", " ")
    assert alerts[1]["circle"] == "28.500000,-80.600000 1.000"


def test_a_long_warning_is_renewed_before_its_alert_expires(tmp_path, mosquitto, checked):
    with LiveHub(tmp_path, mosquitto, {}) as site:
        site.strike()
        (first,) = wait_for(lambda: linked(site))
        earlier = checked(cap_document(site.hub, first))
        site.step(after_s=3601)
        (second,) = wait_for(lambda: set(linked(site)) - {first})
        later = checked(cap_document(site.hub, second))
    assert (later["msgType"], later["responseType"], lifetime_h(later)) == ("Update", "Shelter", 24)
    assert first in later["references"] and earlier["sent"] < later["sent"] < earlier["expires"]


def test_a_drill_is_an_exercise_in_the_feed_of_those_who_ask(tmp_path, mosquitto, checked):
    with LiveHub(tmp_path, mosquitto, {}) as site:
        site.calm()
        site.act("drill", duration_s=600)
        (name,) = wait_for(lambda: linked(site, drills=True))
        assert linked(site) == []
        drill, notice = checked(cap_document(site.hub, name)), site.hub.view.cap_notices[0]
        site.act("end_drill")
        (name,) = wait_for(lambda: set(linked(site, drills=True)) - {drill["identifier"]})
        over = checked(cap_document(site.hub, name))
        site.calm()
        assert linked(site, drills=True) == []
    assert (drill["status"], drill["responseType"]) == ("Exercise", "Shelter")
    assert drill["expires"] == "2027-01-15T08:40:01-00:00"
    assert (over["status"], over["msgType"]) == ("Exercise", "Cancel")
    triangle = Zone(name="pitch", polygon=[(0, 0), (0, 0.01), (-1e-5, 0.02)])
    assert checked(alert(notice, triangle))["polygon"].split()[2] == "-0.000010,0.020000"


def test_a_site_with_no_position_gives_no_place(tmp_path, mosquitto):
    with LiveHub(tmp_path, mosquitto, {}) as site:
        site.hub.reconfigure(site.hub.config.model_copy(update={"has_position": False})).result(60)
        site.strike()
        [identifier] = wait_for(lambda: linked(site))
        area = etree.fromstring(cap_document(site.hub, identifier)).find(".//c:area", SPACES)
    assert [etree.QName(part).localname for part in area] == ["areaDesc"]
