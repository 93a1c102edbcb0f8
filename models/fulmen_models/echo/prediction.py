"""Radar echo over the next hour."""

from collections.abc import Mapping

from fulmen_models.echo.features import echo_features, on_the_ground
from fulmen_models.gridded.motion import Maps
from fulmen_models.gridded.runner import Runner, run_batch


def echo_ahead(model: Runner, dbz: Mapping[int, Maps]) -> dict[int, Maps]:
    """For each run of past frames, the echo (0 to 1) at each step ahead."""
    features = {key: echo_features(past) for key, past in dbz.items()}
    ahead = run_batch(model, {key: {"frames": frames} for key, (frames, _) in features.items()})
    return {key: on_the_ground(ahead[key].clip(0, 1), features[key][1]) for key in dbz}
