"""Leaves out the dependencies that have no wheel for a free-threaded Python. No marker can tell such a Python."""

import sys
import sysconfig

from hatchling.metadata.plugin.interface import MetadataHookInterface


def dependencies_for(listed, is_free_threaded, version):
    lacking = ("pygraphviz",) if version >= (3, 14) else ("pygraphviz", "llvmlite")
    return [requirement for requirement in listed if not (is_free_threaded and requirement.startswith(lacking))]


class Dependencies(MetadataHookInterface):
    def update(self, metadata):
        is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
        metadata["dependencies"] = dependencies_for(self.config["dependencies"], is_free_threaded, sys.version_info)
