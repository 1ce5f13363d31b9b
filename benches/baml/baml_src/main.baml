generator python {
  output_type "python/pydantic"
  output_dir "../"
  version "0.226.3"
  default_client_mode async
}

// Enough to get through a rate limit. The waits are BAML's defaults.
retry_policy Patient {
  max_retries 50
  strategy {
    type exponential_backoff
  }
}

client<llm> Bench {
  retry_policy Patient
  provider "openai-generic"
  options {
    base_url env.FML_BASE_URL
    model "bench"
  }
}

class Verdict {
  id int
  label "billing" | "bug" | "other"
  reason string
}

function Classify(id: int, wait: int) -> Verdict {
  client Bench
  prompt #"
    {{ ctx.output_format }}

    {{ _.role("user") }} Classify the ticket. id={{ id }} wait={{ wait }}
  "#
}
