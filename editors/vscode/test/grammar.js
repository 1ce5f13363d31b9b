// The grammar, read by the library that VS Code reads it with.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { before, test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const EXAMPLES = path.join(__dirname, "../../../examples/plans");
const GRAMMAR = path.join(__dirname, "../syntaxes/fml.tmLanguage.json");

/** @type {textmate.IGrammar} */
let grammar;

before(async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(GRAMMAR, "utf8"), GRAMMAR),
  });
  grammar = await registry.loadGrammar("source.fml");
});

/**
 * The innermost scope of each character, line by line. It fails if the plan leaves a scope open.
 * @param {string} plan
 * @returns {{ text: string, scopes: string[] }[]}
 */
function colour(plan) {
  let state = textmate.INITIAL;
  const lines = plan.split("\n").map((text) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(text, state);
    state = ruleStack;
    const scopeAt = (at) => tokens.find((token) => at < token.endIndex).scopes.at(-1);
    return { text, scopes: text.split("").map((_, at) => scopeAt(at)) };
  });
  assert.equal(state.depth, 1, "a scope is still open at the end");
  return lines;
}

/**
 * Asserts the scope of each word, where it first stands.
 * @param {string} plan
 * @param {Record<string, string>} expected
 */
function assertScopes(plan, expected) {
  const lines = colour(plan);
  for (const [word, scope] of Object.entries(expected)) {
    const { text, scopes } = lines.find((line) => line.text.includes(word));
    const found = new Set(scopes.slice(text.indexOf(word), text.indexOf(word) + word.length));
    assert.deepEqual([...found], [`${scope}.fml`], word);
  }
}

test("every example has its blocks, prompts and comments, and closes what it opens", () => {
  const files = fs.readdirSync(EXAMPLES, { recursive: true }).filter((it) => it.endsWith(".fml"));
  assert.ok(files.length > 10);
  const starts = [
    [/^(session|parameter|system|require|call|tool|transformer|components|import|return|test)\b/, "keyword.control"],
    [/^ {4}(schema|use|call|run|set|resource|context|return|assert|stub)\b(?!\??:| =)/, "keyword.control"],
    [/^ {4}[+-] /, "keyword.control.prompt"],
    [/^( {4})?#/, "comment.line.number-sign"],
  ];
  for (const file of files) {
    for (const { text, scopes } of colour(fs.readFileSync(path.join(EXAMPLES, file), "utf8"))) {
      const expected = starts.find(([start]) => start.test(text))?.[1];
      if (expected) assert.equal(scopes[text.search(/\S/)], `${expected}.fml`, `${file}: ${text}`);
    }
  }
});

test("a prompt is text as far as its indent goes", () => {
  const plan = `session("a") {
    - Say "this, {{ if .params.loud }}set{{ end }} #1  # first remark
      call (it's  # still text

      - bullet {{ printf "}}" 2 }}
    schema $Reply[]
}`;
  assertScopes(plan, {
    'Say "this, ': "string.unquoted.prompt",
    if: "keyword.control.template",
    ".params.loud": "variable.other",
    set: "string.unquoted.prompt",
    "#1": "string.unquoted.prompt",
    "# first remark": "comment.line.number-sign",
    "call (it's  # still text": "string.unquoted.prompt",
    "- bullet": "string.unquoted.prompt",
    printf: "support.function",
    '"}}"': "string.quoted",
    schema: "keyword.control",
    $Reply: "entity.name.type",
  });
});

test("types, annotations and expressions", () => {
  const plan = String.raw`parameter("rows", type={ id: int, tags: string[] }[], default=[])
# @concurrency = 4
session("b", expect="any(context.a, .x == 'high)') and vars.y == \"no\"") {
    use mcp crm { allowlist = ["find"] }
    set urgent = $(filter(it, #.size > 1.5) ?? nil)
    schema {
        return?: billing|bug  # Which
    }
}`;
  assertScopes(plan, {
    id: "variable.other.property",
    int: "support.type",
    default: "variable.other.property",
    "@concurrency": "storage.modifier.annotation",
    any: "support.function",
    context: "variable.language",
    "'high)'": "string.quoted",
    and: "keyword.control.expression",
    [String.raw`\"no\"`]: "string.quoted",
    mcp: "storage.type",
    crm: "entity.name.namespace",
    size: "variable.other",
    1.5: "constant.numeric",
    return: "variable.other.property",
    billing: "variable.other.enummember",
    "# Which": "comment.line.number-sign",
  });
});

test("a script ends at its own bracket", () => {
  const plan = String.raw`call("x") -> vars:parts {
    code(args.text.split(/[)"]/).map(it => it.length / 2 + ")") // )
    )
    limit = 3
}`;
  assertScopes(plan, {
    vars: "variable.language",
    '/[)"]/': "string.regexp",
    "=>": "keyword.control.script",
    "// )": "comment.line.double-slash",
    limit: "variable.other.property",
  });
});

test("test blocks", () => {
  const plan = `test("late orders", cases="orders.csv", pass=0.8) {
    params { shop = "north" }
    given { load = { orders: [] } }
    stub("mail:send", { sent: true })
    assert $(output.label == case.expected)
}`;
  assertScopes(plan, {
    test: "keyword.control",
    cases: "variable.other.property",
    0.8: "constant.numeric",
    params: "keyword.control",
    given: "keyword.control",
    stub: "keyword.control",
    true: "constant.language",
    assert: "keyword.control",
    output: "variable.language",
  });
});
