"""Opening an Apprise URL, so that none of its secrets can reach a log."""

import logging
import re
from typing import TYPE_CHECKING

from pydantic import SecretStr

if TYPE_CHECKING:
    from apprise import Apprise

REFUSED = "refused the message or cannot be reached"


def apprise_for(url: SecretStr) -> "Apprise":
    from apprise import Apprise, AppriseAsset

    # These libraries log URLs, people's numbers and servers' answers.
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    log = logging.getLogger("apprise")
    log.setLevel(logging.WARNING)
    log.addFilter(_only_the_gist)
    log.propagate = False
    # With a time limit Apprise would go on sending, out of sight, after it had reported failure.
    return Apprise(url.get_secret_value(), asset=AppriseAsset(service_timeout=0))


def _only_the_gist(record: logging.LogRecord) -> bool:
    """Apprise hands its warnings back with the result of a call, as the cause of a failure."""
    warning, record.args = record.getMessage(), ()
    if code := re.search(r"\berror=(\d{1,6})\b", warning):
        record.msg = f"answered with error {code[1]}"
    else:
        record.msg = "cannot be reached" if "connection error" in warning.lower() else REFUSED
    return True
