"""The names that columns go by."""

import re
import unicodedata
from dataclasses import dataclass


def key(name: str) -> str:
    """A name without case, spaces or punctuation: "E-field (kV/m)" gives "efieldkvm"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Column:
    """`spellings` are regular expressions for a whole `key`, the preferred one first."""

    role: str
    spellings: tuple[str, ...]

    def matches(self, names: list[str]) -> list[int]:
        keys = [key(name) for name in names]
        for spelling in self.spellings:
            if found := [i for i, name in enumerate(keys) if re.fullmatch(spelling, name)]:
                return found
        return []


# An abbreviation does not name one zone: CST is in Chicago, Havana and Beijing.
LOCAL = "local|lt|[a-z]{1,2}[sd]t|[cew]et|sgt"


def _moment(*stems: str) -> tuple[str, ...]:
    zones = ("(utc|gmt)?(?:{})(utc|gmt|z)", "(utc|gmt)(?:{})", "{}", f"(local)?(?:{{}})({LOCAL})?")
    return tuple(zone.replace("{}", stem) for stem in stems for zone in zones)


_DEGREES = "(dd|deg|degs|degrees|decimal|decimaldegrees|wgs84)?"
FIELD_UNIT = "(k|kilo)?v(olts?)?(p|per)?m(eter|etre|1)?"

TIME = Column(
    "time",
    (
        *_moment(
            "(strike|stroke|flash|event)(date)?time",
            "date(and)?time|time(stamp)?",
            "obs(ervation)?time|observed(at)?|valid(time)?",
        ),
        "(unix|epoch|posix)(time|timestamp|s|ms)?|time(stamp)?(s|ms)|utc|ts|t",
    ),
)
DATE = Column("date", _moment("(strike|stroke|flash|event)?date", "day|data|datum|fecha"))
START = Column("start", _moment("start(time)?|from|begin"))
END = Column("end", _moment("end(time)?|to|until|stop"))
LAT = Column("lat", (f"(flash|strike|stroke)?lat(itude)?{_DEGREES}(n|north)?", "y"))
LON = Column("lon", (f"(flash|strike|stroke)?(lon|long|lng|longitude){_DEGREES}(e|east)?", "x"))
STATION = Column(
    "station",
    (
        *(f"(station|(field)?mill|point){end}" for end in ("", "(id|no|nr|number|code)", "name")),
        *("(sensor|device)(id|name)?", "name", "id", "(site|zone|place|location)(id|name)?"),
    ),
)
FIELD = Column(
    "field",
    (
        "oneminutemean",
        f"((e|electric|electrical)?field(strength)?|potentialgradient|pg|ez?|ef)(avg|mean)?({FIELD_UNIT})?",
        f"(value|reading)({FIELD_UNIT})?|{FIELD_UNIT}",
    ),
)
QUALITY = Column("quality", ("quality(flag)?|qc",))
ROTOR_FAULT = Column("rotor fault", ("(rotor)?fault",))
TYPE = Column("type", ("(strike|stroke|flash|event|lightning)?type", "kind"))
IN_CLOUD = Column("in_cloud", ("(is)?(in|intra)cloud|cloud(indicator|flag)?|ic",))
UNCERTAINTY = Column(
    "uncertainty", ("(uncertainty|accuracy|error|semimajor(axis)?)(km|m)", "semimajoraxis50ci")
)
EXTENT = Column("extent", ("extent",))

WEATHER_WORDS = "wxcodes|metar"
WEATHER = Column(
    "weather",
    (
        f"{WEATHER_WORDS}|((air)?temp(erature)?|tmp|dewpoint|dwp)(deg)?[cfk]?|dyts|kindex"
        "|(relative)?humidity(pct|percent)?|relh|((air)?pressure|qnh|mslp)(hpa|mb|mbar)?"
        "|(wind(speed)?|gust)(kt|ms)?|winddir(ection)?(deg)?|sknt|drct|alti",
    ),
)

KNOWN = (TIME, DATE, START, END, LAT, LON, STATION, FIELD, WEATHER)
