"""The order in which a busy hub takes its input, and its acks."""

import threading
from queue import Full

import pytest

from fulmen_core.clock import to_datetime
from fulmen_core.link import Received
from fulmen_core.messages import Ack
from fulmen_hub.messages.inputs import Fault
from fulmen_hub.runtime.acks import ACKS_AT_ONCE, acks, in_shares
from fulmen_hub.runtime.inbox import INBOX, Inbox
from support.sites import EPOCH_S, hub_config

BLOCK, FOUND = (Received(f"station/a/{leaf}", b"{}") for leaf in ("readings", "detections"))


def holding(*items):
    inbox = Inbox()
    for item in items:
        inbox.put_nowait(item)
    return inbox


def test_a_short_queue_keeps_its_order():
    assert holding(BLOCK, FOUND, BLOCK).take(0, 1000) == ([BLOCK, FOUND, BLOCK], False)


def test_a_detection_passes_a_backlog_that_fills_the_inbox():
    inbox = holding(*[BLOCK] * INBOX, FOUND)
    with pytest.raises(Full):
        inbox.put_nowait(BLOCK)
    assert inbox.take(0, 3) == ([FOUND, BLOCK, BLOCK], True)


def test_a_flood_of_detections_leaves_room_for_the_rest_and_counts_as_unread():
    inbox = holding(*[BLOCK] * 200, *[FOUND] * 2000)
    assert inbox.take(0, 1000) == ([FOUND] * 500 + [BLOCK] * 200, True)


def test_a_service_waits_for_room_and_loses_nothing():
    inbox, fault = holding(*[BLOCK] * INBOX), Fault("map", "stopped")
    (service := threading.Thread(target=inbox.put, args=[fault])).start()
    assert inbox.take(0, INBOX)[0] == [BLOCK] * INBOX
    assert inbox.take(60, INBOX) == ([fault], False)
    service.join()


def test_acks_are_what_their_schema_would_give():
    committed = {"a": {"one": [(1, 4), (9, 9)], "two": [(2, 2)]}, "b": {}}
    shared = {"site": "field", "hub_time": to_datetime(EPOCH_S + 0.5), "window": 500}
    assert acks(hub_config(), committed, EPOCH_S + 0.5) == [
        (
            f"fulmen/v1/field/station/{name}/ack",
            Ack(station=name, ranges=ranges, **shared).model_dump_json().encode(),
        )
        for name, ranges in committed.items()
    ]


def test_thousands_of_acks_go_in_shares_that_leave_none_out():
    committed = {f"s{number}": {"boot": [(1, 1)]} for number in range(2 * ACKS_AT_ONCE + 1)}
    shares = list(in_shares(committed))
    assert [len(share) for share in shares] == [ACKS_AT_ONCE, ACKS_AT_ONCE, 1]
    assert {name: boots for share in shares for name, boots in share.items()} == committed
