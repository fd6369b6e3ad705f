"""Every tool, and the profiles that choose among them."""

from difflib import get_close_matches

from keptwell.errors import InvalidInput
from keptwell.mcp.tool import Tool
from keptwell.mcp.tools import documents, memories, organise, search, skills

PROFILES = {
    "core": "prime search get_memories get_document remember update_memory forget ingest status history",
    "sigil": "prime search search_entity traverse_graph get_fact_context get_entity_context get_pod list_pods "
    "list_documents get_document status ingest remember",
    "distill": "search_memory get_memories get_memory update_memory list_recent list_stale forget get_lineage",
    "imprint": "search neighbors graph_scope list_sources file_summary file_chunks store delete ingest_url "
    "ingest_content kg_query kg_edit status",
    "sigmap": "read_memory note ask",
    "skills": "remember_fact recall_memory solve learn_skill submit_skill use_skill resume_skill",
}


def catalogue() -> dict[str, Tool]:
    modules = (documents, memories, organise, search, skills)
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Tool)}


def select(names: str) -> dict[str, Tool]:
    """The tools for a comma-separated list of profiles and tool names."""
    known = catalogue()
    chosen: list[str] = []
    for name in filter(None, map(str.strip, names.split(","))):
        if name not in ("all", *PROFILES, *known):
            near = get_close_matches(name, [*PROFILES, *known]) or [*PROFILES, "all"]
            raise InvalidInput(f"There is no profile or tool {name!r}. Use one of: {', '.join(near)}.")
        chosen += known if name == "all" else PROFILES.get(name, name).split()
    return {name: known[name] for name in chosen or PROFILES["core"].split()}
