"""Reads streams with the vendors' SDKs.

Usage: read_with_sdk.py URL KEY, with a JSON list of [api, prompt] on stdin. It prints a list of
what each came to: the text, the calls and the tokens, or "truncated" or "failed".
"""

import json
import sys
from typing import Any

import anthropic
import ollama
import openai
from google import genai
from google.genai import errors, types
from openai.lib.streaming.chat import ChatCompletionStreamState

URL, KEY = sys.argv[1:]
OPENAI = openai.OpenAI(base_url=f"{URL}/v1", api_key=KEY, max_retries=0)
ANTHROPIC = anthropic.Anthropic(
    base_url=URL, api_key=KEY, max_retries=0, default_headers={"x-api-key": KEY}
)
GEMINI = genai.Client(api_key=KEY, http_options=types.HttpOptions(base_url=URL))


def outcome(is_cut: bool, text: str, calls: list[list[Any]], tokens: list[int]) -> Any:
    return "truncated" if is_cut else {"text": text, "calls": calls, "tokens": tokens}


def chat(prompt: str) -> Any:
    state = ChatCompletionStreamState()
    messages = [{"role": "user", "content": prompt}]
    for chunk in OPENAI.chat.completions.create(
        model="test", messages=messages, stream=True, stream_options={"include_usage": True}
    ):
        state.handle_chunk(chunk)
    reply = state.current_completion_snapshot
    choice, usage = reply.choices[0], reply.usage
    functions = [call.function for call in choice.message.tool_calls or []]
    calls = [[it.name, json.loads(it.arguments)] for it in functions]
    tokens = [usage.prompt_tokens, usage.completion_tokens]
    return outcome(choice.finish_reason == "length", choice.message.content or "", calls, tokens)


def responses(prompt: str) -> Any:
    message = {"type": "message", "role": "user", "content": prompt}
    with OPENAI.responses.stream(model="test", input=[message], store=False) as stream:
        events = list(stream)
    if any(event.type == "error" for event in events):
        return "failed"
    reply = events[-1].response
    # The text is taken from the pieces, as the SDK has joined them, and not from the last event.
    pieces = {it.item_id: it.snapshot for it in events if it.type == "response.output_text.delta"}
    answers = [it for it in reply.output if it.type == "message" and it.phase != "commentary"]
    text = "".join(pieces.get(it.id, "") for it in answers)
    calls = [[it.name, json.loads(it.arguments)] for it in reply.output if it.type == "function_call"]
    tokens = [reply.usage.input_tokens, reply.usage.output_tokens]
    return outcome(reply.status == "incomplete", text, calls, tokens)


def messages(prompt: str) -> Any:
    message = {"role": "user", "content": [{"type": "text", "text": prompt}]}
    with ANTHROPIC.messages.stream(model="test", max_tokens=99, messages=[message]) as stream:
        reply = stream.get_final_message()
    assert reply.content[0].signature
    text = "".join(it.text for it in reply.content if it.type == "text")
    calls = [[it.name, it.input] for it in reply.content if it.type == "tool_use"]
    usage = reply.usage
    cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    tokens = [usage.input_tokens + cached, usage.output_tokens]
    return outcome(reply.stop_reason == "max_tokens", text, calls, tokens)


def gemini(prompt: str) -> Any:
    chunks = list(GEMINI.models.generate_content_stream(model="gemini-3-test", contents=prompt))
    calls = [[it.name, it.args] for chunk in chunks for it in chunk.function_calls or []]
    usage, reason = chunks[-1].usage_metadata, chunks[-1].candidates[0].finish_reason
    tokens = [usage.prompt_token_count, usage.candidates_token_count + usage.thoughts_token_count]
    text = "".join(chunk.text or "" for chunk in chunks)
    return outcome(reason == types.FinishReason.MAX_TOKENS, text, calls, tokens)


def lines(prompt: str) -> Any:
    # Its `chat` has no way to say that long input must not be cut, which the server insists on.
    body = {"model": "test", "messages": [{"role": "user", "content": prompt}]}
    body |= {"stream": True, "truncate": False, "shift": False}
    client = ollama.Client(host=URL)
    parts = list(client._request(ollama.ChatResponse, "POST", "/api/chat", json=body, stream=True))
    functions = [call.function for part in parts for call in part.message.tool_calls or []]
    calls = [[it.name, dict(it.arguments)] for it in functions]
    text, last = "".join(part.message.content or "" for part in parts), parts[-1]
    tokens = [last.prompt_eval_count, last.eval_count]
    return outcome(last.done_reason == "length", text, calls, tokens)


def read(api: str, prompt: str) -> Any:
    readers = {"Chat": chat, "Responses": responses, "Anthropic": messages, "Gemini": gemini}
    try:
        return readers.get(api, lines)(prompt)
    except (openai.APIError, anthropic.APIError, errors.APIError, ollama.ResponseError) as error:
        return "failed" if "Overloaded" in str(error) else str(error)


print(json.dumps([read(api, prompt) for api, prompt in json.load(sys.stdin)]))
