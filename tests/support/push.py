"""A push service on loopback, and phones that decrypt what it gets. No real one is contacted."""

import base64
import json
import os
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from yarl import URL

from fulmen_hub.public.push import posting, process

ADDRESS = "https://lightning.school.example/public"
GOOGLE, APPLE = "fcm.googleapis.com", "web.push.apple.com"
_CURVE, _RUN = ec.SECP256R1(), process.run


def encoded(value):
    return base64.urlsafe_b64encode(value).rstrip(b"=").decode()


def decoded(text):
    return base64.urlsafe_b64decode(text + "==")


def claims_of(authorization):
    """The claims and the key of a VAPID header, whose signature must be right (RFC 8292)."""
    parts = dict(part.split("=") for part in authorization.removeprefix("vapid ").split(","))
    signed, _, signature = parts["t"].rpartition(".")
    r, s = (int.from_bytes(decoded(signature)[at : at + 32]) for at in (0, 32))
    key = ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, decoded(parts["k"]))
    key.verify(encode_dss_signature(r, s), signed.encode(), ec.ECDSA(SHA256()))
    return json.loads(decoded(signed.split(".")[1])), parts["k"]


class Phone:
    """`status` is what the service answers for it. `posts` has all that was sent, taken or not."""

    def __init__(self, service, host=GOOGLE):
        self._key, self._auth = ec.generate_private_key(_CURVE), os.urandom(16)
        self._point = self._key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self.endpoint = f"https://{host}/send/a:{os.urandom(8).hex()}%2B"
        self.status, self.posts = 201, []
        service.phones[self.endpoint] = self

    def body(self, *zones):
        keys = {"p256dh": encoded(self._point), "auth": encoded(self._auth)}
        return {"endpoint": self.endpoint, "expirationTime": None, "keys": keys, "zones": zones}

    @property
    def messages(self):
        return [json.loads(self._decrypted(body)) for _, body in self.posts]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def _decrypted(self, body):
        """By RFC 8291 and 8188, without the library that encrypted it."""
        salt, sender, record = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        theirs = ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, sender)
        info = b"WebPush: info\0" + self._point + sender
        secret = HKDF(SHA256(), 32, self._auth, info).derive(self._key.exchange(ec.ECDH(), theirs))
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        return AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0").removesuffix(b"\2")


class PushService(ThreadingHTTPServer):
    """`strays` has the paths of requests for no phone, such as those of a followed redirect."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.phones, self.strays = {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def stand_in(self, monkeypatch):
        """Has the senders that hubs start from now on post here."""
        monkeypatch.setattr(process, "run", partial(run_beside, self.server_port))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if phone := self.server.phones.get(f"https:/{self.path}"):
            status = phone.status
            phone.posts.append((self.headers, body))
        else:
            status = 404
            self.server.strays.append(self.path)
        self.send_response(status)
        self.send_header("Location", f"http://127.0.0.1:{self.server.server_port}/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


def session_to(port):
    """Whatever it is asked to post goes to the stand-in."""

    async def to_loopback(request, handler):
        if request.url.host != "127.0.0.1":
            path = str(request.url).partition(":/")[2]
            request.url = URL(f"http://127.0.0.1:{port}{path}", encoded=True)
        return await handler(request)

    return aiohttp.ClientSession(middlewares=[to_loopback], connector=aiohttp.TCPConnector(limit=0))


def run_beside(port, *arguments):
    posting.open_session = partial(session_to, port)
    _RUN(*arguments)
