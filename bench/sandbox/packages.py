"""The operator's registries and certificate authorities, which are needed to install packages."""

import os
import re
import ssl
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import certifi

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_TRUST_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE")


@dataclass(frozen=True)
class Registry:
    url: str
    """Without any user name or password."""
    host: str
    port: int


@cache
def registry() -> Registry | None:
    """None where npm is not installed; a sandbox then uses its own npm's default."""
    parts = urlsplit(_npm_settings().get("registry", ""))
    if not parts.hostname:
        return None
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return Registry(_without_login(parts), parts.hostname, port)


def python_index() -> str:
    """The operator's PIP_INDEX_URL, or nothing. An image's history would keep any password in it."""
    return _without_login(urlsplit(os.environ.get("PIP_INDEX_URL", "")))


def _without_login(url: SplitResult) -> str:
    return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()


def forwarded_ports() -> list[int]:
    """The ports on which a sandbox's connections are carried to the gateway."""
    found = registry()
    return sorted({80, 443, found.port if found else 443})


def npm_variables() -> dict[str, str]:
    quiet = {
        "npm_config_audit": "false",
        "npm_config_fund": "false",
        "npm_config_update_notifier": "false",
        "npm_config_omit_lockfile_registry_resolved": "true",
    }
    return quiet | ({"npm_config_registry": found.url} if (found := registry()) else {})


def trust_files(authority: str) -> dict[str, str]:
    """For the agent's home. Node has the public authorities built in, and starts faster without them."""
    return {
        ".trust/extra.pem": authority + private_authorities(),
        ".trust/all.pem": authority
        + private_authorities()
        + "\n".join(_public_authorities().values())
        + "\n",
    }


def trust_variables(home: str) -> dict[str, str]:
    everything = dict.fromkeys(_TRUST_VARIABLES, f"{home}/.trust/all.pem")
    return everything | {"NODE_EXTRA_CA_CERTS": f"{home}/.trust/extra.pem"}


@cache
def private_authorities() -> str:
    """Those that the operator's machine trusts beyond the public ones, as PEM."""
    files = {
        ssl.get_default_verify_paths().cafile,
        os.environ.get("NODE_EXTRA_CA_CERTS"),
        _npm_settings().get("cafile"),
    }
    trusted = {key: pem for file in files if file for key, pem in _certificates(Path(file)).items()}
    return "".join(f"{pem}\n" for key, pem in sorted(trusted.items()) if key not in _public_authorities())


@cache
def _public_authorities() -> dict[str, str]:
    return _certificates(Path(certifi.where()))


def _certificates(path: Path) -> dict[str, str]:
    text = path.read_text(errors="replace") if path.is_file() else ""
    return {"".join(pem.split()): pem for pem in _CERTIFICATE.findall(text)}


@cache
def _npm_settings() -> dict[str, str]:
    try:
        done = subprocess.run(
            ["npm", "config", "get", "registry", "cafile"], capture_output=True, text=True, cwd=Path.home()
        )
    except OSError:
        return {}
    return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)
