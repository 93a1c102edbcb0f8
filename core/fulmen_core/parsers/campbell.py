"""Campbell CS110 rows in a TOA5 table. The CS110 reads negative in fair weather."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fulmen_core.errors import InputError
from fulmen_core.quality import FULL_SCALE_V_PER_M, Quality

HEADER_LINES = 4
_OVER_RANGE = (3, 6)
# 7 to 11 are values with a warning. 12 to 16 are failures, and 17 means damp inside.
_USABLE = (1, 2, 4, 5, 7, 8, 9, 10, 11)
_FIELD = re.compile(r"(e_?field|electric_?field|field)(?!.*(std|max|min|tmx|tmn))", re.IGNORECASE)
_STATUS = re.compile(r"(e_?)?status", re.IGNORECASE)
_STATUS_COUNT = re.compile(r"(?:e_?)?status_tot\((\d+)\)", re.IGNORECASE)


@dataclass(frozen=True)
class Toa5Columns:
    """Which columns of one logger program's table hold the mill."""

    field: int
    status: int | None
    over_range_counts: Sequence[int]
    v_per_m_per_unit: float
    averaged: bool

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        units: Sequence[str],
        processing: Sequence[str],
        column: str | None = None,
    ) -> "Toa5Columns":
        """Reads header lines two to four. Give `column` if the field's name is not recognised."""
        fields = [
            index
            for index, name in enumerate(names)
            if (name.lower() == column.lower() if column else _FIELD.match(name))
        ]
        if len(fields) != 1 or min(len(units), len(processing)) <= fields[0]:
            raise InputError(
                f"cannot tell which of {', '.join(names)} is the electric field: name the column"
            )
        counts: Mapping[int, int] = {
            int(match[1]): index
            for index, name in enumerate(names)
            if (match := _STATUS_COUNT.fullmatch(name))
        }
        return cls(
            field=fields[0],
            status=next((i for i, name in enumerate(names) if _STATUS.fullmatch(name)), None),
            over_range_counts=[counts[code] for code in _OVER_RANGE if code in counts],
            v_per_m_per_unit=1000.0 if units[fields[0]].lower().startswith("k") else 1.0,
            averaged=processing[fields[0]].lower() == "avg",
        )

    def read(self, row: Sequence[str | float]) -> tuple[float, Quality]:
        """The field in V/m, in the instrument's own sign, and its quality."""
        value = float(row[self.field]) * self.v_per_m_per_unit
        status = 1.0 if self.status is None else float(row[self.status])
        # One over-range scan turns a whole average into NAN while the last status may be good.
        over_range = any(float(row[index]) > 0 for index in self.over_range_counts)
        if status in _OVER_RANGE or over_range or math.isinf(value):
            return math.copysign(
                FULL_SCALE_V_PER_M, 1 if math.isnan(value) else value
            ), Quality.SATURATED
        if math.isnan(value) or status not in _USABLE:
            return math.nan, Quality.FAULT
        return value, Quality.GOOD
