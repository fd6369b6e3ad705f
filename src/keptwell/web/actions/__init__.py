"""Every form posts to one address, which runs the action that it names and goes back."""

from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.responses import RedirectResponse, Response

from keptwell.errors import InvalidInput, KeptwellError, StoreError
from keptwell.web.actions import features
from keptwell.web.pages import edits
from keptwell.web.visit import DONE, Notice, Visit


def undo(visit: Visit) -> Notice:
    earlier = visit.outcomes.take(visit.form.get("outcome", ""))
    if earlier is None:
        raise InvalidInput("That can no longer be undone from here. Each memory's own page can restore it.")
    steps, refusals = list(earlier.undo), []
    while steps:
        try:
            steps[-1]()
        except StoreError as error:  # what is left can be tried again
            return Notice(str(error), steps, failed=True, destination=earlier.back)
        except KeptwellError as error:
            refusals.append(str(error))
        steps.pop()
    message = f"Not all of it could be undone. {refusals[0]}" if refusals else "Undone."
    return Notice(message, failed=bool(refusals), destination=earlier.back)


ACTIONS: dict[str, Callable[[Visit], Notice]] = {"undo": undo, **edits.ACTIONS, **features.ACTIONS}


def act(visit: Visit) -> Response:
    try:
        if (action := ACTIONS.get(visit.form.get("action", ""))) is None:
            raise InvalidInput("There is no such action. Reload the page and try again.")
        outcome = action(visit)
    except KeptwellError as error:
        outcome = Notice(str(error), failed=True, unsaved=visit.form.get("text", ""))
    back = visit.form.get("back", "")
    outcome.back = back if back.startswith(f"{visit.root}/") and urlsplit(back).query else visit.url("/")
    visit.outcomes.add(outcome)
    return RedirectResponse(f"{outcome.destination or outcome.back}&{DONE}={outcome.key}", 303)
