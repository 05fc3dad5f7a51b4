import base64
import hmac
import time


def verify(secret: str, headers, body: bytes) -> bool:
    """Report whether body was signed with secret within five minutes of now."""
    headers = {name.lower(): value for name, value in headers.items()}
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        timestamp = headers["webhook-timestamp"]
        fresh = abs(int(time.time()) - int(timestamp)) <= 5 * 60
        signed = f"{headers['webhook-id']}.{timestamp}.".encode() + body
        # There are two signatures for a day after a rotation.
        signatures = headers["webhook-signature"].encode().split()
    except (KeyError, ValueError):
        return False
    if not key or not fresh:
        return False
    want = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    return any(hmac.compare_digest(got, want) for got in signatures)
