import re
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from fulmen_hub.console.metrics import metrics_text
from fulmen_hub.messages.inputs import Fault
from support.needs import ROOT, program
from support.outputs import LiveHub
from support.servers import wait_for
from support.sites import Mill, at

RULES = ROOT / "deploy" / "prometheus"
ODD = 'a "name"\\\nwith breaks'


def scraped(site):
    return {
        (sample.name, *(v for k, v in sorted(sample.labels.items()) if k != "site")): sample.value
        for family in text_string_to_metric_families(metrics_text(site.hub))
        for sample in family.samples
    }


def test_metrics_follow_the_site_and_read_unsafe_when_it_stalls(tmp_path, mosquitto):
    more = {"station": [{"name": "a", **at(1)}], "zone": {"requires": ["strikes"]}}
    with LiveHub(tmp_path, mosquitto, {}, **more) as site:
        site.calm()
        mill = Mill(now_s=1799)
        site.step(*mill.read(1801), Fault(ODD, "is broken"))
        wait_for(lambda: ("fulmen_fault", ODD) in scraped(site))
        live = wait_for(lambda: (found := scraped(site))["fulmen_live",] and found)
        with site.stalled():
            stalled, text = scraped(site), metrics_text(site.hub)
    assert live["fulmen_zone_safe", "pitch"] == live["fulmen_zone_level", "clear", "pitch"] == 1
    assert live["fulmen_station_field_volts_per_meter", "a"] == 121
    assert live["fulmen_feed_complete_timestamp_seconds", "net"] == site.now_s
    assert stalled["fulmen_zone_safe", "pitch"] == stalled["fulmen_live",] == 0
    assert stalled["fulmen_zone_level", "unknown", "pitch"] == 1

    served = set(re.findall(r"# TYPE (\w+)", text))
    assert set(re.findall(r"fulmen_\w+", (RULES / "rules.yml").read_text())) <= served
    assert set(re.findall(r"`(fulmen_\w+)", (ROOT / "docs/outputs.md").read_text())) == served
    subprocess.run([program("promtool"), "check", "metrics"], input=text.encode(), check=True)


def test_each_alert_rule_fires():
    subprocess.run([program("promtool"), "test", "rules", RULES / "rules_test.yml"], check=True)
