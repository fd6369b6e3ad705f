"""Standard library only: `eject` copies these modules into the script that it writes."""
