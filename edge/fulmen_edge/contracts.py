"""How a sensor plugs into the agent: a driver yields samples and stages turn them into findings.

Every time here is on the agent's monotonic clock.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from fulmen_core.clock import Clock, Instant
from fulmen_core.quality import Quality
from fulmen_core.settings import Name, Settings
from fulmen_edge.disk.writer import DiskWriter

S = TypeVar("S")
S_contra = TypeVar("S_contra", contravariant=True)


class MillSample(NamedTuple):
    """The field over the `span_s` that end at `mono_s`; NaN exactly when `quality` is a fault.

    A reading with a `doubt` can warn, but gives no coverage.
    """

    mono_s: float
    field_v_per_m: float
    quality: Quality
    span_s: float
    doubt: str | None = None


@dataclass(frozen=True, slots=True)
class Block:
    """About a second of a mill's readings.

    It gives coverage from `start_s` if it has no `problem`.
    """

    start_s: float
    samples: Sequence[MillSample]
    peak_v_per_m: float | None
    after_gap: bool
    problem: str | None


@dataclass(frozen=True, slots=True)
class Detected:
    """Something that began at `mono_s`. `fulmen_core.messages.Detection` explains the fields.

    `timing_s` is how far `mono_s` may be off, and infinite when the start was not sensed.
    """

    kind: str
    mono_s: float
    value: float
    range_km: float | None = None
    uncertainty_km: float | None = None
    model: str | None = None
    clip: str | None = None
    timing_s: float = 0.0


@dataclass(frozen=True, slots=True)
class Upload:
    """A clip for the hub. It is sent once, outside the outbox, and the station keeps its copy."""

    name: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Condition:
    """Raises the sensor's fault called `name`, or ends it when `problem` is None."""

    name: str
    problem: str | None


Finding = Block | Detected | Condition | Upload


class Stage(Protocol[S_contra]):
    def step(self, samples: Sequence[S_contra], now: Instant) -> Iterable[Finding]: ...


@dataclass(frozen=True)
class Sensor(Generic[S]):
    """One device and what is made of its samples.

    `stream` opens the device and yields batches, at least one a second even if empty. It runs on
    its own thread; whatever it raises becomes a fault, and the device is opened again. `prepare`
    runs on each batch before the stages. `detectors` run in the agent's step and must be quick.
    `models` may be slow or hang: a live agent gives each a thread, and a replay runs them in the
    step.

    A sensor raises a fault if it has no sample for `silent_after_s`; use None for one that reports
    only events. It saves files through `disk`, which a live agent runs on a thread. `kinds` says
    what an operator can take out of service: a mill, microphone, antenna or detector.
    """

    name: str
    stream: Callable[[Clock], Iterator[Sequence[S]]]
    detectors: Sequence[Stage[S]] = ()
    models: Sequence[Stage[S]] = ()
    prepare: Callable[[Sequence[S]], Sequence[S]] = list
    silent_after_s: float | None = 10.0
    disk: DiskWriter | None = None
    kinds: Sequence[str] = ()


class SensorSettings(Settings):
    """A `[[sensor]]` table. `drivers.registry.DRIVERS` picks the subclass by `driver`."""

    name: Name
    driver: str

    def build(self, data_dir: Path) -> Sensor[Any]:
        """Makes the sensor, without opening its device. `data_dir` is the station's folder."""
        raise NotImplementedError
