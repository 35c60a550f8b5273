"""Puts the programs that build-wheel has compiled into the wheel. Without them the wheel is pure Python."""

import os
import re
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddPrograms(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if programs := os.environ.get("CHUNKDEX_WHEEL_PROGRAMS"):
            build_data["force_include"][programs] = "chunkdex/bin"
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
