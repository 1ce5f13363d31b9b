"""Writes the runtime's price table, and the cases that test it, from the genai-prices package.

    pip install --upgrade genai-prices && python scripts/prices.py

The table's format is described in fml-runtime/src/model/price/table.rs.
"""

import itertools
import json
import random
import re
import zlib
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

from genai_prices import Usage, calc_price, types
from genai_prices.data_snapshot import get_snapshot

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "fml-runtime/src/model/price/table.txt"
CASES = ROOT / "tests/e2e/tables/prices.jsonl"
UNITS = ["input_mtok", "cache_read_mtok", "cache_write_mtok", "output_mtok", "output_reasoning_mtok", "requests_kcount"]
# By their names here. They come first, so that finding them reads little of the table.
BUILT_IN = {"anthropic": "anthropic", "openai": "openai", "google": "gemini"}
ADDRESSES = {
    "azure": "https://example.openai.azure.com/openai/v1",
    "deepseek": "https://api.deepseek.com/v1",
    "groq": "https://api.groq.com/openai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "perplexity": "https://api.perplexity.ai",
    "x-ai": "https://api.x.ai/v1",
}


def alternatives(rule: types.MatchLogic) -> list[list[str]]:
    """A rule as alternatives, in each of which all tests must hold."""
    match rule:
        case types.ClauseOr():
            return [tests for part in rule.or_ for tests in alternatives(part)]
        case types.ClauseAnd():
            return [sum(parts, []) for parts in itertools.product(*map(alternatives, rule.and_))]
        case types.ClauseEquals():
            return [["=" + rule.equals.lower()]]
        case types.ClauseStartsWith():
            return [["^" + rule.starts_with.lower()]]
        case types.ClauseEndsWith():
            return [["$" + rule.ends_with.lower()]]
        case types.ClauseContains():
            return [["*" + rule.contains.lower()]]
        case types.ClauseRegex():
            return [pattern_tests(rule.regex)]
    raise ValueError(rule)


def pattern_tests(pattern: str) -> list[str]:
    """regex-lite has no look-ahead, so one that follows a fixed start becomes a test of its own."""
    ahead = re.fullmatch(r"(\^(?:\(\?:)?[\w:/]*)\(\?!((?:[^()]|\([^()]*\))*)\)(.*)", pattern)
    if ahead:
        start, refused, rest = ahead.groups()
        return [f"!{start.replace('(?:', '')}(?:{refused})", *pattern_tests(start + rest)]
    assert "(?" not in pattern.replace("(?:", "").replace("(?i", ""), f"regex-lite cannot read {pattern}"
    return ["~" + pattern]


def amount(price: Decimal | types.TieredPrices | None) -> str:
    if isinstance(price, types.TieredPrices):
        tiers = sorted(price.tiers, key=lambda tier: tier.start)
        return ",".join([amount(price.base), *(f"{tier.start}:{amount(tier.price)}" for tier in tiers)])
    return "" if price is None else format(Decimal(price).normalize(), "f")


def seconds(moment: time) -> int:
    day = datetime.combine(date(2000, 1, 1), moment, moment.tzinfo or UTC)
    return int(day.timestamp()) % 86400


def rates(price: types.ConditionalPrice) -> str:
    known = {key: value for key, value in vars(price.prices).items() if value is not None}
    text = "/".join(amount(known.get(unit)) for unit in UNITS).rstrip("/")
    if not text:
        # It is free, or is priced by something other than tokens.
        text = "?" if known else "0"
    match price.constraint:
        case None:
            return text
        case types.StartDateConstraint(start_date=day):
            return f"{text}@{int(datetime.combine(day, time(), UTC).timestamp())}"
        case types.TimeOfDateConstraint(start_time=start, end_time=end):
            return f"{text}@{seconds(start)}-{seconds(end)}"
    raise ValueError(price.constraint)


def periods(model: types.ModelInfo) -> list[types.ConditionalPrice]:
    return model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]


def block(provider: types.Provider) -> str:
    address = "&".join(pattern_tests(f"^(?:{provider.api_pattern})"))
    lines = [f"{provider.id}\t{address}\t{' '.join(provider.fallback_model_providers or [])}".rstrip()]
    for model in provider.models:
        rules = [tests for tests in alternatives(model.match) if not set(" \t&") & set("".join(tests))]
        lines.append("\t".join([" ".join("&".join(tests) for tests in rules), *map(rates, periods(model))]))
    return "\n".join(lines)


def cases(providers: list[types.Provider], now: datetime) -> list[dict[str, object]]:
    """Usage and its cost, for every model of a built-in provider and some of the others'."""
    chance, found = random.Random(0), []
    for provider in providers:
        names = [model.id for model in provider.models]
        if provider.id in BUILT_IN:
            names += ["gpt-5.2-20251211", "GPT-5", "claude-opus-4-5-20251101", "gemini-2.5-pro-preview-tts", "nonesuch"]
        elif provider.id in ADDRESSES:
            names = chance.sample(names, min(8, len(names))) + ["gpt-5"]
        else:
            continue
        for name in names:
            tokens_in, tokens_out = chance.choice([900, 200_000, 200_001, 300_000]), chance.randrange(1, 9000)
            counts = {
                "input_tokens": tokens_in,
                "cache_read_tokens": chance.choice([0, tokens_in // 2]),
                "cache_write_tokens": chance.choice([0, tokens_in // 3]),
                "output_tokens": tokens_out,
                "output_reasoning_tokens": tokens_out // 2,
            }
            try:
                price = calc_price(Usage(**counts), name, provider_id=provider.id, genai_request_timestamp=now)
            except LookupError:
                cost = None
            else:
                later = (it.constraint for it in periods(price.model) if it.constraint)
                if any(getattr(it, "start_date", date.max) >= now.date() for it in later):
                    continue  # The tests' clock is the real one.
                is_priced = rates(types.ConditionalPrice(prices=price.model_price)) != "?"
                cost = float(price.total_price) if is_priced else None
            model = f"{BUILT_IN.get(provider.id, 'openai-compat')}/{name}"
            found.append({"model": model, "url": ADDRESSES.get(provider.id), "tokens": [*counts.values()], "cost": cost})
    return found


def main() -> None:
    now = datetime.now(UTC)
    providers = sorted(get_snapshot().providers, key=lambda it: it.id not in BUILT_IN)
    credit = f"From genai-prices {version('genai-prices')} (MIT licence, copyright Pydantic Services Inc.), by scripts/prices.py."
    text = "\n\n".join([f"{now.date()}\n{credit}", *map(block, providers)]) + "\n"
    TABLE.write_text(text)
    TABLE.with_suffix(".bin").write_bytes(str(now.date()).encode() + zlib.compress(text.encode(), 9, wbits=-15))
    CASES.write_text("".join(json.dumps(case) + "\n" for case in cases(providers, now)))


if __name__ == "__main__":
    main()
