"""A purge that reaches every copy: the store, the spool, the log of injections, the backups and the sync folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from keptwell.capture.spool import Spool
from keptwell.facts.purge import Forgotten, purge
from keptwell.records import Record
from keptwell.scope import injections
from keptwell.scope.context import Context
from keptwell.store.erase import Erased
from keptwell.transfer import backups
from keptwell.transfer.sync import Sync


def purge_everywhere(context: Context, records: Sequence[Record], *, earlier: bool = True) -> Forgotten:
    forgotten = purge(context, records, partial(_erase_files, context), earlier=earlier)
    return replace(forgotten, beyond_reach=[*sync_of(context).after_purge(), *forgotten.beyond_reach])


def sync_of(context: Context) -> Sync:
    """A sync that carries out the other machines' purges here."""
    return Sync(context, lambda doomed: purge(context, doomed, partial(_erase_files, context), exactly=True))


def _erase_files(context: Context, doomed: Sequence[Record], erased: Erased) -> list[str]:
    Spool(context.settings).rewrite(erased.blank)
    injections.erase(context.settings.home, {each.uid for each in doomed})
    return backups.erase(context.settings.home, doomed, erased)
