"""Tell what a task is about (file names, numbers, quoted values) from what kind of task it is."""

import re

PARTICULAR = re.compile(
    r"""(?<!\w)(?:`([^`\n]{1,200})`|"([^"\n]{1,200})"|'([^'\n]{1,200})'(?!\w))"""
    r"|(?<![^\s(=,])((?=[^\s,;()]{0,200}(?:\w\.\w|[/\\]|\d))[^\s,;()]{1,400})"
)
FILE_TYPE = re.compile(r"\.([A-Za-z]{1,5})$")


def particulars(task: str) -> list[str]:
    return [_value(match) for match in PARTICULAR.finditer(task)]


def file_types(task: str) -> set[str]:
    return {found[1].lower() for each in particulars(task) if (found := FILE_TYPE.search(each))}


def generalised(task: str) -> str:
    """The task without its particulars, except that a file leaves its type behind: `a/b.csv` is a `csv file`."""

    def general(match: re.Match[str]) -> str:
        file_type = FILE_TYPE.search(_value(match))
        return f"{file_type[1].lower()} file" if file_type else ""

    return " ".join(PARTICULAR.sub(general, task).split())


def _value(match: re.Match[str]) -> str:
    return match[4].rstrip(".:!?") if match[4] else match[match.lastindex or 0]
