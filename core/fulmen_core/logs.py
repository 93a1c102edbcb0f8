"""How Fulmen's programs log. The libraries stay quiet, since their lines may hold secrets."""

import logging

_PACKAGES = ("fulmen", "fulmen_core", "fulmen_edge", "fulmen_hub", "fulmen_models")


def configure(verbose: bool) -> None:
    """With `verbose`, each line has its time and origin, and every failure its traceback."""
    form = "%(asctime)s %(levelname)s %(name)s [%(threadName)s] %(message)s"
    logging.basicConfig(format=form if verbose else "%(message)s")
    for handler in logging.getLogger().handlers if verbose else ():
        handler.setFormatter(logging.Formatter(form))
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.DEBUG if verbose else logging.INFO)


def is_verbose() -> bool:
    return logging.getLogger("fulmen_core").isEnabledFor(logging.DEBUG)
