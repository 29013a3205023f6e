"""A deployment's own certificate authority. It signs the center's host and each node's key, and no more."""

import ipaddress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from zerorate.storage import write_atomically
from zerorate_protocol.keys import read_private_key, write_new_key
from zerorate_protocol.site import AUTHORITY

_KEY = "authority.key"
_LIFE = timedelta(days=3650)
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


@dataclass(frozen=True)
class Authority:
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def create(cls, folder: Path) -> Self:
        authority = cls(write_new_key(folder / _KEY))
        limits = x509.BasicConstraints(ca=True, path_length=0), _SIGNS_CERTIFICATES
        write_atomically(
            folder / AUTHORITY, authority._signed("authority", authority.key.public_key(), *limits)
        )
        return authority

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls(read_private_key(folder / _KEY))

    def for_center(self, host: str, key: ec.EllipticCurvePublicKey) -> bytes:
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        use = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._signed("center", key, use, x509.SubjectAlternativeName([name]))

    def for_node(self, key: ec.EllipticCurvePublicKey) -> bytes:
        """For a client only, so that no node can pose as the center. Its name is bound by `Members`."""
        return self._signed("node", key, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))

    def _signed(self, role: str, key: ec.EllipticCurvePublicKey, *limits: x509.ExtensionType) -> bytes:
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder(_name("authority"), _name(role), key, x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _LIFE)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), False)
        )
        for limit in limits:
            builder = builder.add_extension(limit, True)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _name(role: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"zerorate {role}")])
