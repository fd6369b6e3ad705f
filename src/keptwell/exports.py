"""Every name that `keptwell` exports: `Memory`, all that it hands out, its choices and its errors."""

from keptwell.capture.api import Capture, CaptureStatus
from keptwell.capture.backfill import Backfilled
from keptwell.capture.tidy import Junk, Tidying, Untidied
from keptwell.code.symbols import Symbol
from keptwell.errors import InvalidInput, KeptwellError, ModelError, NotFound, Refused, StoreError
from keptwell.facts.sessions import Session, Sessions
from keptwell.facts.sharing import Sharing
from keptwell.facts.staleness import Stale
from keptwell.graph.anchors import Tie
from keptwell.graph.api import Graph
from keptwell.graph.results import Entity, EntityContext, EntityMatch, FactContext, Relation, Step, Walk
from keptwell.memory import Memory
from keptwell.recall.history import History
from keptwell.recall.prime import HotContext
from keptwell.records import (
    Action,
    Citation,
    Confidence,
    Conflict,
    Ending,
    EntityType,
    Episode,
    EpisodeOutcome,
    Forgotten,
    Form,
    Hit,
    MemoryType,
    Origin,
    PodType,
    Project,
    Record,
    Saved,
    Settlement,
    Turn,
    Visibility,
    WalkAction,
)
from keptwell.scope.filters import Filters
from keptwell.scope.injections import InjectedItem, Injection, ShownMemories
from keptwell.scope.pods import Pod, PodContents, Pods
from keptwell.settings import Settings
from keptwell.skills.api import Skills
from keptwell.skills.chat import Chat
from keptwell.skills.records import (
    Approval,
    Compiled,
    Diagnostic,
    Evaluation,
    Question,
    Run,
    Skill,
    Solved,
    StepOutline,
    Version,
)
from keptwell.sources.api import Sources
from keptwell.sources.ask import Answer, RankedFile
from keptwell.sources.notes import Note
from keptwell.sources.report import Failure, Ingested, RepositoryStatus
from keptwell.sources.shared_facts import SharedFact, SharedFacts
from keptwell.status import FailedJob, ProjectCount, Status
from keptwell.store.documents import Document
from keptwell.store.pods import PodDocument
from keptwell.transfer.api import Data, Reindexed
from keptwell.transfer.imports import Imported
from keptwell.transfer.sync import Machine, Sync, SyncState

__all__ = [
    "Action", "Answer", "Approval", "Backfilled", "Capture", "CaptureStatus", "Chat", "Citation", "Compiled",
    "Confidence", "Conflict", "Data", "Diagnostic", "Document", "Ending", "Entity", "EntityContext", "EntityMatch",
    "EntityType", "Episode", "EpisodeOutcome", "Evaluation", "FactContext", "FailedJob", "Failure", "Filters",
    "Forgotten", "Form", "Graph", "History", "Hit", "HotContext", "Imported", "Ingested", "InjectedItem", "Injection",
    "InvalidInput", "Junk", "KeptwellError", "Machine", "Memory", "MemoryType", "ModelError", "NotFound", "Note",
    "Origin", "Pod", "PodContents", "PodDocument", "PodType", "Pods", "Project", "ProjectCount", "Question",
    "RankedFile", "Record", "Refused", "Reindexed", "Relation", "RepositoryStatus", "Run", "Saved", "Session",
    "Sessions", "Settings", "Settlement", "SharedFact", "SharedFacts", "Sharing", "ShownMemories", "Skill", "Skills",
    "Solved", "Sources", "Stale", "Status", "Step", "StepOutline", "StoreError", "Symbol", "Sync", "SyncState",
    "Tidying", "Tie", "Turn", "Untidied", "Version", "Visibility", "Walk", "WalkAction",
]  # fmt: skip
