"""A serial port whose failures say what to do about them."""

import contextlib
import errno
from collections.abc import Iterator

import serial

from fulmen_core.errors import InputError

_CAUSES = {
    errno.EACCES: "this user may not open {}: join the group dialout",
    errno.EAGAIN: "another program is using {}",
    errno.EBUSY: "another program is using {}",
}
# A pulled cable fails in several ways, by when it is noticed, and pyserial numbers few of them.
_UNPLUGGED = "no device answers at {}: check its cable and power"


@contextlib.contextmanager
def serial_port(path: str, baud: int) -> Iterator[serial.Serial]:
    try:
        with serial.Serial(path, baud, timeout=0.5, exclusive=True) as port:
            yield port
    except OSError as error:
        raise InputError(_CAUSES.get(error.errno or 0, _UNPLUGGED).format(path)) from error
