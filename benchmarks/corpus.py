"""Real sentences and questions for the speed benchmarks, from LongMemEval's conversations and LoCoMo's questions."""

import argparse
import random
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks import locomo, longmemeval

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


@dataclass
class Corpus:
    sentences: list[str]
    questions: list[str]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("longmemeval", type=Path, help="the S split, or the folder that holds it")
    parser.add_argument("locomo", type=Path, help="locomo10.json, or the folder that holds it")


def read(options: argparse.Namespace, questions: int = 200) -> Corpus:
    """Distinct sentences of 40 to 300 characters, and questions, each in a fixed random order."""
    items = longmemeval.read(options.longmemeval)
    turns = (turn["content"] for item in items for session in item["haystack_sessions"] for turn in session)
    pieces = (piece.strip(" *-#") for turn in turns for piece in _SENTENCE_END.split(turn))
    sentences = list(dict.fromkeys(piece for piece in pieces if 40 <= len(piece) <= 300))
    asked = [question for talk in locomo.read(options.locomo) for question, _ in talk.questions]
    chance = random.Random(0)
    chance.shuffle(sentences)
    asked = [item["question"] for item in items][: questions // 2] + chance.sample(asked, questions)
    return Corpus(sentences, chance.sample(asked[:questions], questions))
