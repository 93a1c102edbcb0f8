"""The key by which push services know the site (VAPID, RFC 8292). It lives in the database."""

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid, b64urlencode
from sqlalchemy import Engine

from fulmen_hub.store import subscriptions


class SiteKey:
    def __init__(self, engine: Engine, site: str) -> None:
        new = Vapid()
        new.generate_keys()
        with engine.begin() as connection:
            self.secret = subscriptions.private_key(connection, site, new.private_pem().decode())
        self.vapid = Vapid.from_pem(self.secret.encode())
        point = self.vapid.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.public: str = b64urlencode(point)
