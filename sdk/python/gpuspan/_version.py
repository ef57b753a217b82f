"""The version of all of gpuspan. The build reads it here for the binaries, the probe and the packages too."""

__version__ = "0.1.0"
