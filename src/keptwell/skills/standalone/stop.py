"""How a run is ended from outside the skill's code."""


class Stop(BaseException):
    """A failed check, a limit or a refused effect. The skill's own code cannot catch it."""
