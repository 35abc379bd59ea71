"""Build hook: generates the Protobuf modules and puts the scorer's jar into the wheel."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GeneratedFiles(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        protos = sorted(map(str, root.glob("core/rankloop_core/proto/*.proto")))
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={root / 'core'}"]
        subprocess.run([*protoc, "--python_out=core", "--pyi_out=core", *protos], check=True)

        if shutil.which("mvn") is None:
            raise RuntimeError("Building rankloop needs a JDK (17 or later) and Maven on PATH.")
        maven = ["mvn", "--batch-mode", "--quiet", "--file", "scorer/pom.xml"]
        subprocess.run([*maven, "package", "-Dmaven.test.skip=true"], check=True)
        shutil.copy(root / "scorer/server/target/rankloop.jar", root / "deploy/rankloop_deploy")
