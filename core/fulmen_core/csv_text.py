"""Users' text in the CSV that Fulmen writes."""


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text
