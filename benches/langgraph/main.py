"""The benchmark's work in LangGraph: a node for each session, and `Send` for a fan-out."""

import asyncio
import json
import operator
import os
import sys
from collections.abc import Awaitable, Callable
from typing import Annotated, Literal, TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langgraph.types import Send
from pydantic import BaseModel


class Verdict(BaseModel):
    id: int
    label: Literal["billing", "bug", "other"]
    reason: str


class State(TypedDict):
    verdicts: Annotated[dict[str, Verdict], operator.or_]


class Ticket(TypedDict):
    name: str
    id: int
    wait: int


# Enough retries to get through a rate limit. The waits are the OpenAI SDK's.
chat = ChatOpenAI(model="bench", base_url=os.environ["FML_BASE_URL"], api_key="none", max_retries=50)
model = chat.with_structured_output(Verdict)


async def classify(ticket: Ticket) -> State:
    verdict = await model.ainvoke(f"Classify the ticket. id={ticket['id']} wait={ticket['wait']}")
    return {"verdicts": {ticket["name"]: verdict}}


def link(chain: int, step: int) -> Callable[[State], Awaitable[State]]:
    async def node(state: State) -> State:
        last = state["verdicts"][f"{chain}-{step - 1}"].id if step else chain * 4
        wait = 400 if step == chain else 50
        return await classify({"name": f"{chain}-{step}", "id": last + 1, "wait": wait})

    return node


def build(work: str, count: str = "1", wait: str = "0") -> StateGraph:
    graph = StateGraph(State)
    if work == "chains":
        for chain in range(4):
            graph.add_sequence([(f"{chain}-{step}", link(chain, step)) for step in range(4)])
            graph.add_edge(START, f"{chain}-0")
        return graph
    tickets = [Ticket(name=str(n), id=n, wait=int(wait)) for n in range(1, int(count) + 1)]
    graph.add_node(classify)
    graph.add_conditional_edges(START, lambda _: [Send("classify", ticket) for ticket in tickets])
    return graph


run = build(*sys.argv[1:]).compile().ainvoke({"verdicts": {}}, {"max_concurrency": 64})
verdicts = sorted(asyncio.run(run)["verdicts"].values(), key=lambda verdict: verdict.id)
print(json.dumps([verdict.model_dump() for verdict in verdicts]))
