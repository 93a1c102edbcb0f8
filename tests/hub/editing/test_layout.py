"""Edits change only their own lines of hub.toml, however the file is written."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fulmen_hub.editing.edits import Edit, edited
from fulmen_hub.editing.layout import rewritten
from fulmen_hub.editing.problems import Invalid
from fulmen_hub.editing.tables import normalised
from support.settings import add, put, remove

TABLES = """\
# The quarry.
site = "quarry"   # in topics

# The pit.
[[zone]]
name = "pit"
radius = "2 km"   # with the ramp
# dwell = "30 min"

[[station]]
name = "gate"

# ---- The yard ----

# Surveyed in May.
[[zone]]
name = "yard"
title = '''
[[zone]]
'''
polygon = [
    [1, 2],  # the gate
    [3, 4]
]

[[feed]]
name = "net"
[feed.area]
lat = 1

[[outputs.notify]]
name = "crew"
zones = ["pit", "yard"]

# [[outputs.webhook]]
"""
INLINE = """\
site = "quarry"   # in topics
zone = [
    { name = "pit", radius = "2 km" },   # The pit.
    { name = "yard", polygon = [[1, 2], [3, 4]] },
]
station = [{ name = "gate" }]
feed = [{ name = "net", area = { lat = 1 } }]
outputs = { notify = [{ name = "crew", zones = ["pit", "yard"] }] }"""
DOTTED = """\
site = "quarry"   # in topics
outputs.lasting = "1 min"
title = "Quarry"
outputs.sirens = ["horn"]
outputs.notify = [{ name = "crew", zones = ["pit", "yard"] }]
retention.full_rate = "9 d"
  [[ "zone" ]]   # The pit.
  'name' = "pit"
  radius = "2 km"
  [[zone]]
  name = "yard"
[[station]]
name = "gate"
[[feed]]
area.lat = 1
name = "net"
area.lon = 2
"""
FORMS = {
    "tables": TABLES,
    "windows": "\ufeff" + TABLES.replace("\n", "\r\n"),
    "inline": INLINE,
    "dotted": DOTTED,
}
EDITS = [
    put(title='"Ä" \\ \x7f\x1b\n[x]'),
    put(title=None),
    put("zone", "pit", radius="3 km", dwell="1 h"),
    put("zone", "pit", name="hole"),
    put("zone", "yard", lat=1.5, lon=1e-7),
    put("zone", "pit", polygon=[[n / 7, n] for n in range(9)]),
    add("zone", name="new", lat=1, lon=2),
    remove("zone", "pit"),
    remove("zone", "yard"),
    remove("station", "gate"),
    add("station", name="mast"),
    put("feed", "net", area={"lat": 5, "radius": "9 km"}),
    put("feed", "net", area=None),
    remove("feed", "net"),
    put("outputs", sirens=["a", "b"], siren_schedules={"a.b": "day"}),
    put("outputs", sirens=None, lasting=None),
    put("outputs", lasting="3 min"),
    add("outputs", "webhook", name="hook"),
    add("outputs", "schedule", name="day", hours=[{"days": ["mon"], "from": "07:00"}]),
    remove("outputs", "notify", "crew"),
    put("retention", full_rate=None),
    put("retention", summaries="99 d"),
]


def table_of(text):
    return normalised(tomllib.loads(text.removeprefix("\ufeff")))


def after(text, *edits):
    old = table_of(text)
    new = edited(old, [Edit(**edit) for edit in edits], "keys", {}).table
    result = rewritten(text, old, new)
    assert table_of(result) == new
    return result


@settings(max_examples=150)
@given(
    st.sampled_from(list(FORMS)), st.lists(st.lists(st.sampled_from(EDITS), max_size=3), max_size=4)
)
def test_any_form_of_the_file_says_what_was_asked_and_can_be_taken_back(form, changes):
    text = first = FORMS[form]
    for edits in changes:
        try:
            text = after(text, *edits)
        except Invalid:
            continue
        assert "# in topics" in text
        assert text.startswith("\ufeff") == (form == "windows")
        assert text.count("\r\n") == (text.count("\n") if form == "windows" else 0)
    back = rewritten(text, table_of(text), table_of(first), (first, table_of(first)))
    assert table_of(back) == table_of(first)


@pytest.mark.parametrize("form", FORMS)
def test_a_new_value_changes_nothing_but_itself(form):
    text = after(FORMS[form], put("zone", "pit", radius="3 km"))
    assert text.rstrip() == FORMS[form].replace('"2 km"', '"3 km"').rstrip()


def test_a_new_table_goes_after_the_last_of_its_kind():
    text = after(TABLES, add("station", name="mast"), put("zone", "pit", in_cloud=False))
    assert text == TABLES.replace('"30 min"\n', '"30 min"\nin_cloud = false\n').replace(
        "# Surveyed", '[[station]]\nname = "mast"\n\n# Surveyed'
    )


def test_a_removed_table_takes_its_own_comments_and_an_undo_brings_them_back():
    text = after(TABLES, remove("zone", "pit"))
    assert "The pit" not in text
    assert "# The quarry." in text and "# ---- The yard ----\n\n# Surveyed in May.\n" in text
    back = rewritten(text, table_of(text), table_of(TABLES), (TABLES, table_of(TABLES)))
    assert sorted(back.split("\n\n")) == sorted(TABLES.split("\n\n"))


@pytest.mark.parametrize(
    "broker",
    [
        "# Ours.\n[broker]   # [sic]\nport = 1\n",
        '[ "broker" ]\r\nport = 1\r\n',
        "[[broker]]\nport = 1\n",
        "broker.port = 1\nbroker.tls = true\n",
        "broker = { port = 1 }\n",
        "broker = [{ port = 1 }]\n",
    ],
)
def test_a_broker_is_added_to_any_form_of_the_first(broker):
    text = f'site = "a"\n{broker}\n[[zone]]\nname = "z"\n'
    old = tomllib.loads(text)
    first = old["broker"] if isinstance(old["broker"], list) else [old["broker"]]
    new = old | {"broker": [*first, {"port": 2}]}
    assert tomllib.loads(rewritten(text, old, new)) == new
