"""A Sigstore of the tests' own: a certificate authority and two logs, with no server."""

import base64
import hashlib
import json
import struct
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat import asn1
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from bench.archive.attestations import TRUSTED_ROOT

WORKFLOW = "example/benchmark/.github/workflows/run-study.yml"
COMMIT = "5" * 40
RUN = "https://github.com/contributor/benchmark/actions/runs/7/attempts/1"
IN_TOTO = "application/vnd.in-toto+json"
SIGNED_AT = datetime(2025, 1, 6, 12, tzinfo=UTC)
NAME = x509.Name.from_rfc4514_string("CN=Test authority")


class Sigstore:
    def __init__(self):
        self._authority_key, self._log_key = new_key(), new_key()
        self._log_id = sha256(public_der(self._log_key))
        authority = (
            certificate_for(self._authority_key, NAME, timedelta(days=1), signs_certificates=True)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .sign(self._authority_key, SHA256())
        )
        valid = {"validFor": {"start": "2020-01-01T00:00:00Z"}}
        key = {"rawBytes": b64(public_der(self._log_key)), "keyDetails": "PKIX_ECDSA_P256_SHA_256"}
        log = {"baseUrl": "https://log.invalid", "hashAlgorithm": "SHA2_256", "publicKey": key | valid}
        log["logId"] = {"keyId": b64(self._log_id)}
        chain = {"certificates": [{"rawBytes": b64(authority.public_bytes(Encoding.DER))}]}
        subject = {"organization": "Test", "commonName": "Test authority"}
        self.root = {
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [log],
            "ctlogs": [log],
            "certificateAuthorities": [
                {"subject": subject, "uri": "https://authority.invalid", "certChain": chain} | valid
            ],
            "timestampAuthorities": [],
        }

    def be_trusted_by(self, repo, *, required=False):
        self.write_root(repo)
        settings = (repo.root / "bench.toml").read_text().partition("\n[attestation]")[0]
        table = f'[attestation]\nrequired = {json.dumps(required)}\naccepted = ["{WORKFLOW}@{COMMIT}"]\n'
        (repo.root / "bench.toml").write_text(f"{settings}\n{table}")

    def write_root(self, repo):
        (repo.root / TRUSTED_ROOT).parent.mkdir(exist_ok=True)
        (repo.root / TRUSTED_ROOT).write_text(json.dumps(self.root))

    def attest(self, repo, bundles, **claims):
        subjects = {f"data/runs/{b.run_id}/manifest.json": b.manifest_sha256 for b in bundles}
        path = repo.attestations / f"{bundles[0].run_id}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(self.sign(subjects, **claims))
        return path

    def sign(self, subjects, kind=IN_TOTO, **claims):
        """What actions/attest writes for these digests, by name."""
        key = new_key()
        certificate = self._certify(key, **claims)
        listed = [{"name": name, "digest": {"sha256": digest}} for name, digest in subjects.items()]
        payload = canonical({"_type": "https://in-toto.io/Statement/v1", "subject": listed})
        signature = b64(sign(key, b"DSSEv1 %d %b %d %b" % (len(kind), kind.encode(), len(payload), payload)))
        digest = {"algorithm": "sha256", "value": sha256(payload).hex()}
        logged = {
            "payloadHash": digest,
            "envelopeHash": digest,  # No verifier can check this one.
            "signatures": [{"signature": signature, "verifier": b64(certificate.public_bytes(Encoding.PEM))}],
        }
        material = {
            "certificate": {"rawBytes": b64(certificate.public_bytes(Encoding.DER))},
            "tlogEntries": [self._log(canonical({"apiVersion": "0.0.1", "kind": "dsse", "spec": logged}))],
        }
        return json.dumps(
            {
                "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
                "verificationMaterial": material,
                "dsseEnvelope": {
                    "payload": b64(payload),
                    "payloadType": kind,
                    "signatures": [{"sig": signature}],
                },
            }
        )

    def _certify(
        self,
        key,
        issuer="https://token.actions.githubusercontent.com",
        workflow=WORKFLOW,
        commit=COMMIT,
        runner="github-hosted",
        run=RUN,
    ):
        signer = f"https://github.com/{workflow}@{commit}"
        draft = (
            certificate_for(key, x509.Name([]), timedelta(minutes=5), signs_certificates=False)
            .add_extension(
                x509.SubjectAlternativeName([x509.UniformResourceIdentifier(signer)]), critical=True
            )
            .add_extension(x509.ExtendedKeyUsage([x509.OID_CODE_SIGNING]), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._authority_key.public_key()),
                critical=False,
            )
        )
        for number, value in {8: issuer, 9: signer, 10: commit, 11: runner, 21: run}.items():
            draft = with_extension(draft, f"1.3.6.1.4.1.57264.1.{number}", value)
        # RFC 6962: the transparency log signs the certificate as it is without the log's own timestamp.
        body = draft.sign(self._authority_key, SHA256()).tbs_certificate_bytes
        moment = struct.pack("!Q", int(SIGNED_AT.timestamp() * 1000))
        entry = b"\0\1" + sha256(public_der(self._authority_key)) + sized(body, 3)
        promise = sign(self._log_key, b"\0\0" + moment + entry + b"\0\0")
        timestamp = b"\0" + self._log_id + moment + b"\0\0\4\3" + sized(promise)
        final = with_extension(draft, "1.3.6.1.4.1.11129.2.4.2", sized(sized(timestamp)))
        return final.sign(self._authority_key, SHA256())

    def _log(self, body):
        """The only entry of a log, so the tree's root is its leaf."""
        root, seconds = b64(sha256(b"\0" + body)), int(SIGNED_AT.timestamp())
        note = f"log.invalid\n1\n{root}\n"
        checkpoint = f"{note}\n— log.invalid {b64(self._log_id[:4] + sign(self._log_key, note.encode()))}\n"
        promised = {"body": b64(body), "integratedTime": seconds, "logID": self._log_id.hex(), "logIndex": 0}
        proof = {"logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": []}
        return {
            "logIndex": "0",
            "logId": {"keyId": b64(self._log_id)},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": str(seconds),
            "inclusionPromise": {"signedEntryTimestamp": b64(sign(self._log_key, canonical(promised)))},
            "inclusionProof": proof | {"checkpoint": {"envelope": checkpoint}},
            "canonicalizedBody": b64(body),
        }


def certificate_for(key, subject, margin, *, signs_certificates):
    usage = x509.KeyUsage(not signs_certificates, *[False] * 4, signs_certificates, *[False] * 3)
    builder = x509.CertificateBuilder(NAME, subject, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(SIGNED_AT - margin).not_valid_after(SIGNED_AT + margin)
    return builder.add_extension(usage, critical=True)


def with_extension(builder, oid, value):
    extension = x509.UnrecognizedExtension(x509.ObjectIdentifier(oid), asn1.encode_der(value))
    return builder.add_extension(extension, critical=False)


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def public_der(key):
    return key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


def sign(key, content):
    return key.sign(content, ec.ECDSA(SHA256()))


def sized(content, width=2):
    return len(content).to_bytes(width) + content


def canonical(document):
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def sha256(content):
    return hashlib.sha256(content).digest()


def b64(content):
    return base64.b64encode(content).decode()
