import json

import pytest

from keptwell import KeptwellError
from keptwell.mcp.server import select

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
# The released parameters: `name!` is required, and `name=JSON` has that default. Tools may only gain optional ones.
PARAMETERS = {
    "prime": "limit=12 cwd",
    "search": 'query! limit=5 namespaces minConfidence="medium" includeChunks useGraph=false pointInTime format="full" '
    'podScope="auto" project type lang layer kind domain offset=0 deep=false cwd',
    "history": "file after before limit=20 offset=0 cwd",
    "search_entity": "query entityType limit=10 namespace",
    "traverse_graph": 'startEntityId! action="neighbors" targetEntityId relationType maxDepth=2 limit=20',
    "get_fact_context": "factId uid",
    "get_entity_context": "entityId name namespace",
    "get_pod": "uid!",
    "list_pods": 'type namespace status="active" limit=20',
    "list_documents": 'cwd podScope="auto" sourceType limit=50',
    "get_document": "uid! maxChars=40000",
    "status": "namespace",
    "remember": "facts! namespace cwd pod supersedes type",
    "ingest": "content filePath url title namespace sourceType cwd skipFacts=false skipEntities=false wait=false",
    "search_memory": "query! top_k=5 repo agent_id after before",
    "get_memories": "ids!",
    "get_memory": "id!",
    "update_memory": "id! content!",
    "list_recent": "repo tag type limit=20 agent_id",
    "list_stale": "repo limit=20",
    "forget": "id! agent_id",
    "get_lineage": "id!",
    "neighbors": "id! limit=10",
    "graph_scope": 'scope="root"',
    "list_sources": "project lang layer",
    "file_summary": "source!",
    "file_chunks": "source! start=0 end",
    "store": "content! type project tags",
    "delete": "id!",
    "ingest_url": "url!",
    "ingest_content": "content! name! format",
    "kg_query": "subject predicate",
    "kg_edit": "op! subject predicate object fact_id",
    "read_memory": "limit=10",
    "note": "text!",
    "ask": "query!",
    "remember_fact": "fact!",
    "recall_memory": "query!",
    "solve": "task!",
    "learn_skill": "task!",
    "use_skill": "signature! task",
}


@pytest.mark.parametrize("profile", PROFILES)
def test_profiles(profile):
    assert list(select(profile)) == PROFILES[profile].split()


def test_profiles_and_names_combine_and_a_slip_is_named():
    assert list(select("sigmap, status")) == ["read_memory", "note", "ask", "status"]
    assert set(select("all")) == set(" ".join(PROFILES.values()).split())
    with pytest.raises(KeptwellError, match="distill"):
        select("distil")


def test_released_parameters_and_defaults(agent):
    tools, wrong = agent.tools(), []
    for name, parameters in PARAMETERS.items():
        schema = tools[name].input_schema
        assert set(schema.get("required", ())) == {each[:-1] for each in parameters.split() if each.endswith("!")}, name
        for parameter, _, default in (each.rstrip("!").partition("=") for each in parameters.split()):
            listed = schema["properties"].get(parameter)
            if listed is None or (default and listed.get("default") != json.loads(default)):
                wrong.append((name, parameter, listed))
    assert wrong == []


def test_every_schema_is_flat_typed_and_annotated(agent):
    for tool in agent.tools().values():
        assert not any(word in json.dumps(tool.input_schema) for word in ("$ref", "anyOf", "oneOf"))
        assert all(isinstance(each["type"], str) for each in tool.input_schema["properties"].values())
        assert "workspace" in tool.input_schema["properties"] and tool.description
        assert None not in (tool.annotations.read_only_hint, tool.annotations.open_world_hint)
