"""CAP 1.2 alerts, and the Atom feed of those in force."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import Element, SubElement, tostring

from fulmen_core.alerts import Level
from fulmen_core.clock import to_datetime
from fulmen_core.rules.policy import Zone
from fulmen_hub.messages.notice import Notice, NoticeKind, one_line
from fulmen_hub.service import HubAccess
from fulmen_hub.settings.outputs import CAP_FEED
from fulmen_hub.status.zones import REMOVED, levels_of
from fulmen_hub.store import deliveries

MEDIA_TYPE = "application/cap+xml"
FEED_TYPE = "application/atom+xml"
ENDING_LASTS = timedelta(minutes=30)
# The hub replaces a running alert every hour, so this is how long one outlives a dead hub.
DANGER_LASTS = timedelta(hours=24)
_DRILLS = (NoticeKind.DRILL, NoticeKind.DRILL_OVER)
# Response, urgency, severity and certainty.
_CODES = {
    NoticeKind.WARNING: ("Shelter", "Immediate", "Severe", "Likely"),
    NoticeKind.WATCH: ("Prepare", "Expected", "Moderate", "Possible"),
    NoticeKind.UNKNOWN: ("Avoid", "Unknown", "Unknown", "Unknown"),
    NoticeKind.CLEAR: ("AllClear", "Past", "Minor", "Unlikely"),
    NoticeKind.DRILL_OVER: ("None", "Past", "Minor", "Unlikely"),
}


def atom_feed(hub: HubAccess, base_url: str, drills: bool = False) -> bytes:
    """Each zone's newest alert. It needs no database. Links are `<base_url>/cap/<id>.xml`."""
    config, now, zones = hub.config, to_datetime(hub.clock().wall_s), levels_of(hub).zones
    clear = {name for name, state in zones.items() if state.level is Level.CLEAR}
    clear |= {former for former, name in hub.view.former_names.items() if name in clear}
    title, base_url = one_line(config.title or config.site), base_url.rstrip("/")
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    identity = uuid.uuid5(uuid.NAMESPACE_URL, f"fulmen/v1/{config.site}")
    _fill(feed, id=identity.urn, title=f"Lightning alerts: {title}", updated=_time(now))
    _fill(SubElement(feed, "author"), name=title)
    SubElement(feed, "link", rel="self", href=f"{base_url}/cap/feed.atom")
    for notice in sorted(hub.view.cap_notices, key=lambda notice: notice.time, reverse=True):
        expired = now > _expiry(notice)
        withdrawn = notice.kind is NoticeKind.CLEAR and notice.zone not in clear
        if not (expired or withdrawn) and (drills or notice.kind not in _DRILLS):
            entry = SubElement(feed, "entry")
            _fill(entry, id=f"urn:uuid:{notice.id}", title=notice.title, summary=notice.text)
            _fill(entry, updated=_time(notice.time))
            href = f"{base_url}/cap/{notice.id}.xml"
            SubElement(entry, "link", rel="alternate", type=MEDIA_TYPE, href=href)
    return _serialised(feed)


def cap_document(hub: HubAccess, notice_id: str) -> bytes | None:
    """One alert as CAP. Those in force come from memory, and replaced ones from the database."""
    notice = next((notice for notice in hub.view.cap_notices if notice.id == notice_id), None)
    if notice is None and notice_id.isprintable():
        with hub.engine.connect() as connection:
            stored = deliveries.find(connection, hub.config.site, notice_id)
        notice = stored.notice if stored and stored.target == CAP_FEED.name else None
    if notice is None:
        return None
    view = hub.view
    name = view.former_names.get(notice.zone or "", notice.zone)
    zone = next((zone for zone in view.config.zones if zone.name == name), None)
    return alert(notice, zone, placed=view.config.has_position)


def alert(notice: Notice, zone: Zone | None, *, placed: bool = True) -> bytes:
    """A zone that has been removed is only named."""
    sender, earlier = f"{notice.site}@fulmen", notice.replaces
    drill = notice.state.drill if notice.state and notice.kind is NoticeKind.DRILL else None
    response, urgency, severity, certainty = _CODES[
        NoticeKind(drill.level) if drill else notice.kind
    ]
    root = Element("alert", xmlns="urn:oasis:names:tc:emergency:cap:1.2")
    _fill(
        root,
        identifier=notice.id,
        sender=sender,
        sent=_time(notice.time),
        status="Exercise" if notice.kind in _DRILLS else "Actual",
        msgType="Cancel"
        if notice.kind is NoticeKind.DRILL_OVER
        else "Update"
        if earlier
        else "Alert",
        scope="Public",
        note="This is a drill." if notice.kind in _DRILLS else None,
        references=f"{sender},{earlier.id},{_time(earlier.time)}" if earlier else None,
    )
    info = SubElement(root, "info")
    _fill(
        info,
        category="Met",
        event="Lightning",
        responseType=response,
        urgency=urgency,
        severity=severity,
        certainty=certainty,
        expires=_time(_expiry(notice)),
        headline=notice.title,
        description=notice.text,
        # A notice's first line says what to do.
        instruction=notice.text.partition("\n")[0],
    )
    _fill(SubElement(info, "parameter"), valueName="zone", value=notice.zone)
    title = one_line(zone.title) if zone and zone.title else notice.zone
    _fill(SubElement(info, "area"), areaDesc=title, **(_shape(zone) if zone and placed else {}))
    return _serialised(root)


def _expiry(notice: Notice) -> datetime:
    state = notice.state
    if notice.kind is NoticeKind.DRILL and state and state.drill:
        return state.drill.until
    ended = notice.kind.is_ending or (state and REMOVED in state.reasons)
    return notice.time + (ENDING_LASTS if ended else DANGER_LASTS)


def _shape(zone: Zone) -> Mapping[str, str]:
    if zone.polygon is None:
        return {"circle": f"{zone.lat:.6f},{zone.lon:.6f} {zone.radius_km:.3f}"}
    ring = [*zone.polygon, zone.polygon[0]]
    return {"polygon": " ".join(f"{lat:.6f},{lon:.6f}" for lat, lon in ring)}


def _time(moment: datetime) -> str:
    """CAP writes UTC as -00:00, and Atom allows that."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S}-00:00"


def _fill(parent: Element, **children: str | None) -> None:
    for tag, text in children.items():
        if text is not None:
            SubElement(parent, tag).text = text


def _serialised(root: Element) -> bytes:
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document
