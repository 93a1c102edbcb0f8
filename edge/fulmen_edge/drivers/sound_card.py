"""A sound card with a microphone on one channel and, if wished, a VLF antenna on another."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from fulmen_core.clips import DEFAULT_MEGABYTES, ClipFolder
from fulmen_core.clock import Clock
from fulmen_core.settings import ConfigPath
from fulmen_edge.contracts import Sensor, SensorSettings, Stage
from fulmen_edge.detectors.sferics import NearFlashes
from fulmen_edge.detectors.sound import SignalCheck, SoundBlock
from fulmen_edge.detectors.thunder import Peals, RecordedPeals
from fulmen_edge.disk.writer import DiskWriter
from fulmen_edge.drivers import portaudio
from fulmen_models.entries import SOUND_CARD_OFF
from fulmen_models.registry import check_off

BLOCK_S = 0.5
_ANTENNA_RATE_HZ = 16_000


class SoundCardSettings(SensorSettings):
    """Channels count from 1. With neither named, a microphone is on the first.

    `off` names the models that must not run. Their channels are still checked for faults.
    """

    device: str | None = None
    rate_hz: int = Field(default=48_000, ge=8000, le=48_000)
    microphone_channel: int | None = Field(default=None, ge=1, le=32)
    antenna_channel: int | None = Field(default=None, ge=1, le=32)
    off: tuple[str, ...] = ()
    thunder_model: ConfigPath | None = None
    sferic_model: ConfigPath | None = None
    clips_megabytes: float = Field(default=DEFAULT_MEGABYTES, ge=0)
    upload_clips: bool = False

    @property
    def microphone(self) -> int | None:
        """The microphone's channel: the first, unless another is named or the antenna has it."""
        return self.microphone_channel or (None if self.antenna_channel == 1 else 1)

    @field_validator("off")
    @classmethod
    def _names_models(cls, off: tuple[str, ...]) -> tuple[str, ...]:
        check_off(SOUND_CARD_OFF, off)
        return off

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.antenna_channel == self.microphone:
            raise ValueError("the microphone and the antenna need a channel each")
        if self.antenna_channel and self.rate_hz < _ANTENNA_RATE_HZ:
            raise ValueError(f"an antenna needs a rate_hz of {_ANTENNA_RATE_HZ} or more")
        if 0 < self.clips_megabytes < 1 or (self.upload_clips and not self.clips_megabytes):
            raise ValueError("clips_megabytes must be 1 or more, or 0 to keep and upload no clips")
        return self

    def build(self, data_dir: Path) -> Sensor[SoundBlock]:
        checks: list[Stage[SoundBlock]] = []
        models: list[Stage[SoundBlock]] = []
        disk = DiskWriter()
        if self.antenna_channel:
            checks.append(SignalCheck("antenna", self.antenna_channel - 1))
            if "sferic" not in self.off:
                models.append(NearFlashes(self.antenna_channel - 1, self.sferic_model))
        if self.microphone:
            channel = self.microphone - 1
            peals = Peals(channel, self.thunder_model)
            clips = ClipFolder(data_dir / "clips" / self.name, self.clips_megabytes)
            recorded = RecordedPeals(peals, channel, clips, disk, upload=self.upload_clips)
            checks.append(SignalCheck("microphone", channel))
            if "thunder" not in self.off:
                models.append(recorded if self.clips_megabytes else peals)
        channels = {"antenna": self.antenna_channel, "microphone": self.microphone}
        kinds = [kind for kind, channel in channels.items() if channel]
        return Sensor(self.name, self.stream, checks, models, disk=disk, kinds=kinds)

    def stream(self, clock: Clock) -> Iterator[Sequence[SoundBlock]]:
        channels = max(self.microphone or 0, self.antenna_channel or 0)
        card = portaudio.Card(self.device, self.rate_hz, channels, BLOCK_S)
        # Each block is timed afresh: the card's clock drifts, and samples may be lost.
        for samples, age_s in portaudio.LIBRARY.record(card):
            yield [SoundBlock(clock().mono_s - age_s, self.rate_hz, samples)]
