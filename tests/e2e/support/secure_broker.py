"""Mosquitto with the shipped config and ACLs, and the certificates and passwords that it needs."""

import shutil
import subprocess
from pathlib import Path

from harness import DEADLINE_S, PROJECT, Broker, free_port

SHIPPED = PROJECT / "deploy/mosquitto"
PASSWORDS = {"viewer": "v13wer #pass", "ci": "c1-päss", "operator": "0perat0r-pass", "lab": "l4b", "other": "0ther"}


def _run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True, timeout=DEADLINE_S)


class Authority:
    """Makes NAME.crt and NAME.key in its folder, with the commands of docs/broker.md."""

    NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.certificate = folder, folder / "ca.crt"
        _run("openssl", "req", "-x509", *self.NEW_KEY, "-days", 7300, "-subj", f"/CN={folder.name} authority",
             "-keyout", folder / "ca.key", "-out", self.certificate)

    def issue(self, name: str, common_name: str = "", days: int = 365) -> dict[str, Path]:
        """Returns the keys of [broker] that use it. With days below 0 it has expired."""
        certificate, key, request = (self.folder / f"{name}.{kind}" for kind in ("crt", "key", "csr"))
        _run("openssl", "req", *self.NEW_KEY, "-subj", f"/CN={common_name or name}",
             "-addext", f"subjectAltName=DNS:{common_name or name}", "-keyout", key, "-out", request)
        _run("openssl", "x509", "-req", "-in", request, "-copy_extensions", "copy", "-days", days,
             "-CA", self.certificate, "-CAkey", self.folder / "ca.key", "-out", certificate)
        return {"ca_file": self.certificate, "cert_file": certificate, "key_file": key}


class SecureBroker(Broker):
    """Only the folder and the ports differ from what is shipped or broker.md describes. `url` is for racks."""

    def __init__(self, directory: Path, certificate_days: int = 365, racks_have_passwords: bool = False) -> None:
        super().__init__(directory)
        self._racks_have_passwords = racks_have_passwords
        self.people_port = 0
        self.authority = Authority(self.directory)
        self.authority.issue("broker", "localhost", certificate_days)
        (self.directory / "passwords").touch()
        for user, password in PASSWORDS.items():
            _run("mosquitto_passwd", "-b", self.directory / "passwords", user, password)
            (self.directory / f"{user}.password").write_text(f"{password}\r\n")
        for acl in SHIPPED.glob("*.acl"):
            shutil.copy(acl, self.directory)

    @property
    def url(self) -> str:
        return f"mqtts://localhost:{self.port}"

    def as_user(self, user: str) -> list[object]:
        """Options of jankctl."""
        return ["--broker", f"mqtts://localhost:{self.people_port}", "--ca-file", self.authority.certificate,
                "--username", user, "--password-file", self.directory / f"{user}.password"]

    def _last_port(self) -> int:
        return self.people_port

    def _prepare(self) -> tuple[list[str], dict[str, str]]:
        command, environment = super()._prepare()
        self.people_port = self.people_port or free_port()
        shipped = (SHIPPED / "jankd.conf").read_text().replace("/etc/mosquitto/jankd", str(self.directory))
        if self._racks_have_passwords:
            shipped = shipped.replace("require_certificate true\nuse_identity_as_username true\n",
                                      f"password_file {self.directory}/passwords\n")
        for usual, port in ((8883, self.port), (8884, self.people_port)):
            assert f"listener {usual}\n" in shipped
            shipped = shipped.replace(f"listener {usual}\n", f"listener {port} 127.0.0.1\n")
        (self.directory / "conf.d").mkdir(exist_ok=True)
        (self.directory / "conf.d/jankd.conf").write_text(shipped)
        like_debians = f"user root\npersistence true\npersistence_location {self.directory}/\nlog_dest stderr\n"
        (self.directory / "mosquitto.conf").write_text(f"{like_debians}include_dir {self.directory}/conf.d\n")
        return command, environment
