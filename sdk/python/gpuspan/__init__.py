"""Tells the gpuspan probe which span and region each thread is working for, and reads what it recorded.

Without the probe, instrument, region and step do nothing. None raises into the application.
"""

from ._instrument import instrument
from ._region import region
from ._step import step
from ._version import __version__ as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._load import load
else:

    def __getattr__(name):
        # A traced program should not pay for importing subprocess and json.
        if name != "load":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._load import load

        return load


__all__ = ["instrument", "load", "region", "step"]
