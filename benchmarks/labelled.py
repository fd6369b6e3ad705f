"""The command line that the benchmarks on the coding-memory sets share."""

import argparse
from pathlib import Path

HALVES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


def parser_for(name: str, description: str) -> argparse.ArgumentParser:
    """Its `data` is the file `name`, given itself or by its folder."""

    def located(text: str) -> Path:
        return Path(text, name) if Path(text).is_dir() else Path(text)

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=located, help=f"{name}, or the folder that holds it")
    parser.add_argument("--rows", choices=HALVES, default="all")
    parser.add_argument("--recall-mode", default="hybrid", help="lexical measures it with no embedding model")
    return parser
