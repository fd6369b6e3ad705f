"""What a source file defines, read from its syntax."""

from keptwell.text.symbols.outline import Symbol, outline

__all__ = ["Symbol", "outline"]
