"""Moved to `dtcore.read.cells`. This goes with its last import."""

from dtcore.read.cells import last_in_32_bits as last_in_32_bits
