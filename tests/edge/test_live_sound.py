import subprocess
import sys

import numpy as np

from fulmen_hub.runtime.hub import Hub
from fulmen_models.simulator.sferics import antenna
from fulmen_models.simulator.sound import microphone
from support import sound_agent
from support.servers import wait_for
from support.sites import hub_config
from support.sound import HERE, flashes_at
from support.stations import subscribed


def test_a_live_agent_hears_a_flash_and_uploads_its_clip_with_nothing_heavy(tmp_path, mosquitto):
    (tmp_path / "edge.toml").write_text(
        f'site = "field"\nstation = "a"\nbroker.port = {mosquitto.port}\n[[sensor]]\nname = "s"\n'
        'driver = "sound_card"\nrate_hz = 16000\nantenna_channel = 2\nupload_clips = true\n'
    )
    tracks = [source(flashes_at((8, 1)), HERE, 16_000) for source in (microphone, antenna)]
    storm = np.column_stack([track.read(0, 30 * 16_000) for track in tracks]).tobytes()
    config = hub_config(tmp_path / "hub", broker={"port": mosquitto.port})
    command, pipe = [sys.executable, "-P", sound_agent.__file__], subprocess.PIPE
    with (
        Hub(config, services=["clips"]),
        subscribed(mosquitto.port, "fulmen/v1/field/station/a/detections") as (_, heard),
        subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe) as agent,
    ):

        def arrived():
            # What is sent before a link is up is lost, so the storm repeats.
            agent.stdin.write(storm)
            sent = b"".join(message.payload for message in heard)
            clips = list(config.state_dir.glob("clips/a-*.ogg"))
            return clips and b'"sferic"' in sent and b'"thunder"' in sent

        try:
            wait_for(arrived)
        finally:
            agent.terminate()
        modules = set(agent.stdout.read().decode().split())
    assert {"onnxruntime", "soundfile"} <= modules
    assert not modules & {"torch", "librosa", "pandas", "scipy.signal", "fulmen_hub"}
