"""Follow checkouts that are new, moved or removed."""

from pathlib import Path

from keptwell.scope.context import Context
from keptwell.sources import writing
from keptwell.store import checkouts, code_files
from keptwell.store.checkouts import Checkout


def inherit_roots(context: Context, checkout: Checkout) -> None:
    """A checkout that has ingested nothing refreshes what the project's other checkouts have."""
    if checkout.folder and not checkouts.roots(context.db, checkout):
        for other in checkouts.others(context.db, checkout):
            for root in checkouts.roots(context.db, other):
                checkouts.put_root(context.db, checkout, root.path, root.options)


def drop_removed(context: Context, checkout: Checkout) -> None:
    """Let go of the views of checkouts that are gone."""
    if not checkout.folder:
        return
    for other in {*checkouts.others(context.db, checkout), *code_files.others(context.db, checkout)}:
        if not Path(other.folder).is_dir() and checkouts.was_on_this_machine(context.db, other):
            for name in checkouts.stamps(context.db, other):
                writing.release(context, other, name)
            for root in checkouts.roots(context.db, other):
                checkouts.drop_root(context.db, other, root.path)
            code_files.clear(context.db, other)
