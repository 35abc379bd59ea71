"""`rankloop doctor`: tries the config, the logs, the store, Java and the GPU."""

import shutil
import subprocess
import uuid
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Literal

from rankloop_core.config import Config, load_config
from rankloop_core.config.extension import Extension
from rankloop_core.config.model import ModelSettings
from rankloop_core.config.section import settings_in
from rankloop_core.errors import RankloopError, StoreError, UsageError
from rankloop_core.records import Value
from rankloop_core.records.pointer import read_pointer
from rankloop_core.store import layout, open_store
from rankloop_deploy.jar import JAR, jar_command
from rankloop_ingest.logs.health import log_health
from rankloop_ingest.sources.catalog import read_catalog
from rankloop_model.training.runtime import choose_devices
from rankloop_validation.checks.rows.files import read_suites

Status = Literal["ok", "warning", "failed", "skipped"]
Remarks = tuple[str, list[str]]
"""What was found, and the warnings."""

_JAVA = 17


class Finding(Value):
    part: str
    status: Status
    message: str
    exit_status: int = 0

    def __str__(self) -> str:
        return f"{self.status:<9}{self.part:<8}" + self.message.replace("\n", "\n" + " " * 17)


class Diagnosis(Value):
    ok: bool
    findings: tuple[Finding, ...]

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))

    def raise_first_failure(self) -> None:
        """With that part's exit status, and the whole diagnosis for `--json`."""
        for finding in self.findings:
            if finding.exit_status:
                message = f"The {finding.part} failed: {finding.message}"
                error = RankloopError(message, code="doctor_failed", part=finding.part)
                error.exit_status, error.summary = finding.exit_status, self.model_dump(mode="json")
                raise error


def doctor(config_file: Path, today: date) -> Diagnosis:
    """One part's failure does not keep the others from being tried."""
    findings = [_tried("config", lambda: _config(config_file))]
    config = load_config(config_file) if findings[0].status == "ok" else None
    if config:
        findings.append(_tried("logs", lambda: log_health(config, today)))
        findings.append(_tried("store", lambda: _store(config)))
    else:
        skipped = "Fix the config first."
        findings += [Finding(part=p, status="skipped", message=skipped) for p in ("logs", "store")]
    findings.append(_tried("java", _java))
    findings.append(_tried("gpu", lambda: _gpu(config.model if config else ModelSettings())))
    return Diagnosis(ok=all(each.status != "failed" for each in findings), findings=tuple(findings))


def _tried(part: str, examine: Callable[[], Remarks]) -> Finding:
    try:
        found, warnings = examine()
    except RankloopError as error:
        return Finding(
            part=part, status="failed", message=str(error), exit_status=error.exit_status
        )
    message = "\n".join([found, *warnings])
    return Finding(part=part, status="warning" if warnings else "ok", message=message)


def _config(file: Path) -> Remarks:
    config = load_config(file)
    read_suites(config.checks.suites)
    for extension in settings_in(config, Extension):
        extension.load()
    if any(settings_in(config.model, Extension)):
        from rankloop_model.training.named import try_extensions  # imports Keras

        try_extensions(config.model)
    return f'{file} is "{config.name}", with {len(config.features.inputs.names)} features.', []


def _store(config: Config) -> Remarks:
    store = open_store(config.store)
    read_catalog(store, config, ())
    live = read_pointer(store).live_version
    key = layout.DOCTOR_PROBE(name=uuid.uuid4().hex)
    store.create(key, b"first")
    try:
        stored = store.read(key)
        if not stored or store.create(key, b"again") or not store.swap(key, b"next", stored.tag):
            raise StoreError(f"{store.address()} fails conditional writes. Use another store.")
    finally:
        store.delete(key)
    return f"{store.address()} can be read and written. The live model is {live or 'none yet'}.", []


def _java() -> Remarks:
    if not JAR.is_file():
        raise UsageError(f"{JAR} is missing. Install rankloop again.")
    command = jar_command("--help")
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        raise UsageError(
            f"The scorer needs Java {_JAVA} or later on PATH, and {command[0]} cannot run it: "
            f"{(tried.stdout + tried.stderr).strip()[-300:]}"
        )
    return f"{command[0]} runs the scorer.", []


def _gpu(model: ModelSettings) -> Remarks:
    devices = choose_devices(model.require_gpu, model.batch_searches).description
    warning = (
        "This machine has NVIDIA's driver, but TensorFlow sees no GPU. Check nvidia-smi. Install "
        'rankloop in a new environment with its "gpu" extra, and with neither "stages" nor "all".'
    )
    unused = devices == "CPU" and shutil.which("nvidia-smi")
    return f"Training here runs on: {devices}.", [warning] if unused else []
