"""Reach the broker that the settings name, and explain why not."""

import os
import socket
import ssl
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from hereabouts.device.files import read_text
from hereabouts.device.settings import Settings
from hereabouts.models.errors import HereaboutsError

# A broker sends the will after 1.5 times this, and Mosquitto 2.0 looks only every 5 s.
KEEPALIVE_S = 8
CONNECT_TIMEOUT_S = 3
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_BAD_LOGIN = (134, 135)


def new_client(settings: Settings, client_id: str) -> Client:
    """Return a client that connects, and keeps reconnecting, once its loop is started."""
    text = (settings.mqtt or "").strip()
    try:
        url = urlsplit(text if "://" in text else f"mqtt://{text}")
        host, port = url.hostname or "", url.port or _PORTS[url.scheme]
        beyond = url.path.strip("/") or url.query or url.fragment
        if url.scheme not in _PORTS or not host.encode("idna") or beyond:
            raise ValueError
    except (KeyError, ValueError):
        # The text is not repeated, since it may hold a password.
        raise HereaboutsError(
            "The broker's address is not mqtt://HOST, mqtt://HOST:PORT or, for TLS, "
            "mqtts://HOST:PORT. Correct `mqtt` or --mqtt."
        ) from None
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    username = unquote(url.username or "") or os.environ.get("HEREABOUTS_MQTT_USERNAME")
    password = unquote(url.password or "") or os.environ.get("HEREABOUTS_MQTT_PASSWORD")
    if not password and settings.mqtt_password_file:
        password = read_text(settings.mqtt_password_file).rstrip("\n")
    if username := username or settings.mqtt_username:
        client.username_pw_set(username, password)
    elif password:
        raise HereaboutsError(
            "The broker has a password but no user name. Set `mqtt_username` or "
            "HEREABOUTS_MQTT_USERNAME."
        )
    if url.scheme == "mqtts":
        try:
            context = ssl.create_default_context(cafile=settings.mqtt_ca_file)
        except OSError as error:
            raise HereaboutsError(
                f"{settings.mqtt_ca_file}: {error.strerror}. Give the CA's certificate, as PEM."
            ) from error
        # Python 3.13 demands extensions that the certificates of mosquitto-tls(7) lack. The chain
        # and the name are verified all the same.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        client.tls_set_context(context)
    elif settings.mqtt_ca_file:
        raise HereaboutsError(
            "`mqtt_ca_file` is set, but the address asks for no TLS. Use mqtts://."
        )
    client.connect_timeout = CONNECT_TIMEOUT_S
    client.reconnect_delay_set(1, 2)
    client.connect_async(host, port, KEEPALIVE_S)
    return client


def explain(cause: BaseException | ReasonCode | None) -> str:
    """Return why a connection failed, and the fix."""
    if isinstance(cause, ReasonCode) and cause.value in _BAD_LOGIN:
        return (
            "it refused the login. Check `mqtt_username` and `mqtt_password_file`, or "
            "HEREABOUTS_MQTT_USERNAME and HEREABOUTS_MQTT_PASSWORD."
        )
    if isinstance(cause, ReasonCode):
        return f"it refused the connection ({cause}). See the broker's log."
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"its certificate is not trusted ({cause.verify_message}). Use the host name in the "
            "certificate, set `mqtt_ca_file` for a private CA, and check this device's clock."
        )
    if isinstance(cause, (ssl.SSLError, ConnectionResetError)):
        return "the TLS handshake failed. Check that this port speaks TLS, or use mqtt://."
    if isinstance(cause, socket.gaierror):
        return "its name was not found. Check the spelling and the network, or use its IP address."
    if isinstance(cause, ConnectionRefusedError):
        return "nothing listens there. Check that the broker runs, and the port."
    return f"it cannot be reached ({cause}). Check the address and the network."
