"""The benchmark's work in BAML: its generated async client, gathered with asyncio."""

import asyncio
import json
import sys

from baml_client import b
from baml_client.types import Verdict


async def chain(slow: int) -> list[Verdict]:
    last, verdicts = slow * 4, []
    for step in range(4):
        verdicts.append(await b.Classify(last + 1, 400 if step == slow else 50))
        last = verdicts[-1].id
    return verdicts


async def items(count: int, wait: int) -> list[Verdict]:
    limit = asyncio.Semaphore(64)

    async def item(number: int) -> Verdict:
        async with limit:
            return await b.Classify(number, wait)

    return await asyncio.gather(*map(item, range(1, count + 1)))


async def main(work: str, *numbers: str) -> list[Verdict]:
    if work == "one":
        return [await b.Classify(1, 0)]
    if work == "chains":
        return sum(await asyncio.gather(*map(chain, range(4))), [])
    return await items(*map(int, numbers))


print(json.dumps([verdict.model_dump() for verdict in asyncio.run(main(*sys.argv[1:]))]))
