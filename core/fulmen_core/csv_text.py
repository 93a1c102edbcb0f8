"""Users' text in the CSV that Fulmen writes."""


def as_text(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text
