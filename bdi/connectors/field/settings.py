"""The keys of the TOML file and their types."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bdi.storage.events.times import parse_seconds

RawType = Literal["int16", "uint16", "int32", "uint32", "float32", "float64", "bit"]
Order = Literal["big", "little"]


def _seconds(given: object) -> float:
    # A bare 100 could be meant as milliseconds, as PLC tools have it.
    if not isinstance(given, str) or not given.rstrip()[-1:].isalpha():
        raise ValueError('a time is text with its unit, such as "100ms" or "2s"')
    if not 0.001 <= (seconds := parse_seconds(given.strip())) <= 86_400:
        raise ValueError("a time here is between 1ms and 1d")
    return seconds


Seconds = Annotated[float, BeforeValidator(_seconds)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class DeviceTable(Table):
    url: str
    scan: Seconds = 0.1
    timeout: Seconds = 1.0
    refresh: Seconds = 1.0
    heartbeat: str | None = None

    unit: int = Field(1, ge=0, le=255)
    gap: int = Field(8, ge=0, le=124)
    word_order: Order = "big"
    byte_order: Order = "big"
    baudrate: int = Field(19_200, gt=0)
    parity: Literal["N", "E", "O"] = "N"
    stopbits: Literal[1, 2] = 1

    username: str | None = None
    username_env: str | None = None
    password_env: str | None = None
    certificate: str | None = None
    private_key: str | None = None
    private_key_password_env: str | None = None

    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"] | None = None
    mode: Literal["Sign", "SignAndEncrypt"] = "SignAndEncrypt"
    server_certificate: str | None = None

    ca: str | None = None
    client_id: str | None = None
    status: str | None = None
    max_age: Seconds | None = None


class TagTable(Table):
    device: str
    address: str
    type: RawType | None = None
    word_order: Order | None = None
    byte_order: Order | None = None
    scale: float = 1.0
    offset: float = 0.0
    words: list[str] | None = None


class ReadTable(TagTable):
    belief: str | None = None
    input: str | None = None
    value: Any = None
    edge: Literal["rising", "both"] = "rising"
    field: str | None = None
    retained: bool = False
    max_age: Seconds | None = None


class WriteTable(TagTable):
    output: str
    retained: bool = False


class WholeFile(Table):
    """None, which TOML cannot say, stands for a table that has a mistake."""

    device: dict[str, DeviceTable | None] = {}
    read: list[ReadTable | None] = []
    write: list[WriteTable | None] = []


_MODBUS, _MQTT = ("modbus", "modbus+rtu"), ("mqtt", "mqtts")
SCHEMES = (*_MODBUS, "opc.tcp", *_MQTT)
# The keys that mean something only under some schemes.
ONLY_FOR: dict[str, tuple[str, ...]] = {
    key: schemes
    for keys, schemes in (
        ("unit gap word_order byte_order", _MODBUS),
        ("baudrate parity stopbits", ("modbus+rtu",)),
        ("username username_env password_env", ("opc.tcp", *_MQTT)),
        ("certificate private_key private_key_password_env", ("opc.tcp", "mqtts")),
        ("security mode server_certificate", ("opc.tcp",)),
        ("ca", ("mqtts",)),
        ("client_id status max_age field retained", _MQTT),
    )
    for key in keys.split()
}
