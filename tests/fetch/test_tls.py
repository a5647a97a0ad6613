import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from loadstone.errors import DownloadError
from loadstone.plan import Resource
from tests.support.server import Server


def self_signed():
    """A key and its certificate for 127.0.0.1, as PEM."""
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), timedelta(days=1)
    name, pem = x509.Name.from_rfc4514_string("CN=loopback"), serialization.Encoding.PEM
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + draft.sign(key, hashes.SHA256()).public_bytes(pem)


def test_a_certificate_must_be_trusted(fetch, site, data, tmp_path, monkeypatch):
    (pem := tmp_path / "loopback.pem").write_bytes(self_signed())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    server = Server(site)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    resource = Resource(server.url("a.bin").replace("http:", "https:"))
    with server:
        with pytest.raises(DownloadError, match=r"certificate is not trusted.*REQUESTS_CA_BUNDLE"):
            fetch(resource)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
        assert fetch(resource) == data
