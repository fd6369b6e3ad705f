"""What a source file defines, read from its syntax."""

from keptwell.text.symbols.definitions import Symbol, outline

__all__ = ["Symbol", "outline"]
