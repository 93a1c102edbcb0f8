"""The Kennedy Space Center windows of the reference data (FULMEN_DATA)."""

from reference_data import DATA

KENNEDY = DATA / "mills" / "kennedy"
FIRST_WITH_STROKES, CALIBRATION_FAULT = "20170601", "20220421"


def labelled_windows():
    """The windows that have a record of strokes and whose mills were healthy."""
    windows = sorted(KENNEDY.glob("20*"))
    return [window for window in windows if FIRST_WITH_STROKES <= window.name < CALIBRATION_FAULT]
