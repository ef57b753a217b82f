"""Tags the wheel for any Python 3 on one architecture, since it holds programs and no extension module."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformTag(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data.update(tag=f"py3-none-manylinux_2_28_{os.environ['MACHINE']}", pure_python=False)
