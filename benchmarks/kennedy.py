"""Replays every Kennedy window: how long one takes, and which are flagged as drifted."""

import time

from reference_mills import CALIBRATION_FAULT, KENNEDY

from fulmen.evaluation.playback import playback
from fulmen.evaluation.recording import read_recording, site_config
from fulmen.evaluation.replay import replay
from fulmen_core.clock import Instant
from fulmen_core.messages import Readings
from fulmen_hub.decide.site import Site
from fulmen_models.readers.options import DEFAULTS


def main():
    config = site_config(None, KENNEDY / "stations.csv", ["pad=28.54948,-80.62039"], DEFAULTS)
    began_s = time.process_time()
    storm = read_recording(config, list(KENNEDY.glob("20170601*")), (), None, DEFAULTS)
    list(replay(storm.config, playback(storm)))
    print(f"{len(storm.mills)} mills for 4 h, with models: {time.process_time() - began_s:.1f} s")
    flagged, doubted, mills = {False: [], True: []}, [], 0
    for folder in sorted(KENNEDY.glob("2*")):
        if folder.name.startswith("20220717"):
            continue
        recording, faulty = (
            read_recording(config, [folder], (), None, DEFAULTS),
            folder.name >= CALIBRATION_FAULT,
        )
        site, low, alone = Site(recording.config, Instant(0, 0)), False, {}
        for now_s, inputs in playback(recording, models=False):
            site.step(inputs, Instant(now_s, now_s))
            low = low or bool(site.intake.gain.problem)
            alone |= {m.station: m.problem for m in inputs if isinstance(m, Readings) and m.problem}
        flagged[faulty].append(low)
        if not faulty:
            mills += len(recording.mills)
            doubted += [(folder.name, *entry) for entry in alone.items()]
    for faulty, name in ((True, "with the calibration fault"), (False, "before it")):
        print(f"windows {name}: {sum(flagged[faulty])} of {len(flagged[faulty])} flagged")
    print(f"single mills flagged before it: {len(doubted)} of {mills}", *doubted, sep="\n")


if __name__ == "__main__":
    main()
