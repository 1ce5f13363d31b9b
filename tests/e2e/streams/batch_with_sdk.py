"""Runs a batch with each vendor's SDK.

Usage: batch_with_sdk.py URL KEY PROMPT... It prints, for each vendor, what each prompt came to.
"""

import json
import sys
from typing import Any

import anthropic
import openai
from google import genai
from google.genai import types

URL, KEY, *PROMPTS = sys.argv[1:]


def with_openai() -> dict[str, str]:
    client = openai.OpenAI(base_url=f"{URL}/v1", api_key=KEY, max_retries=0)

    def line(prompt: str) -> str:
        message = {"type": "message", "role": "user", "content": prompt}
        body = {"model": "test", "input": [message], "store": False}
        return json.dumps({"custom_id": prompt, "method": "POST", "url": "/v1/responses", "body": body})

    file = client.files.create(file=("a.jsonl", "\n".join(map(line, PROMPTS)).encode()), purpose="batch")
    batch = client.batches.create(input_file_id=file.id, endpoint="/v1/responses", completion_window="24h")
    assert [it.id for it in client.batches.list()] == [batch.id]
    while batch.status != "completed":
        batch = client.batches.retrieve(batch.id)

    def outcome(response: Any) -> str:
        if response["status_code"] != 200:
            return response["body"]["error"]["message"]
        return response["body"]["output"][-1]["content"][0]["text"]

    text = "".join(client.files.content(it).text for it in [batch.output_file_id, batch.error_file_id])
    return {it["custom_id"]: outcome(it["response"]) for it in map(json.loads, text.splitlines())}


def with_anthropic() -> dict[str, str]:
    client = anthropic.Anthropic(base_url=URL, api_key=KEY, max_retries=0, default_headers={"x-api-key": KEY})
    batches = client.messages.batches

    def request(prompt: str) -> Any:
        message = {"role": "user", "content": [{"type": "text", "text": prompt}]}
        return {"custom_id": prompt, "params": {"model": "test", "max_tokens": 99, "messages": [message]}}

    batch = batches.create(requests=list(map(request, PROMPTS)))
    assert [it.id for it in batches.list()] == [batch.id]
    while batch.processing_status != "ended":
        batch = batches.retrieve(batch.id)

    def outcome(result: Any) -> str:
        if result.type == "errored":
            return result.error.error.message
        return "".join(it.text for it in result.message.content if it.type == "text")

    return {it.custom_id: outcome(it.result) for it in batches.results(batch.id)}


def with_gemini() -> dict[str, str]:
    client = genai.Client(api_key=KEY, http_options=types.HttpOptions(base_url=URL, api_version="v1beta"))
    requests = [{"contents": [{"role": "user", "parts": [{"text": it}]}], "metadata": {"key": it}} for it in PROMPTS]
    batch = client.batches.create(model="gemini-3-test", src=requests)
    assert [it.name for it in client.batches.list()] == [batch.name]
    while batch.state != types.JobState.JOB_STATE_SUCCEEDED:
        batch = client.batches.get(name=batch.name)
    results = batch.dest.inlined_responses
    return {it.metadata["key"]: it.error.message if it.error else it.response.text for it in results}


print(json.dumps([with_openai(), with_anthropic(), with_gemini()]))
