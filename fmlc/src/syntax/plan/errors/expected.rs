//! The fallback when no common mistake matches: what the grammar expected.

use super::ParseFailure;
use crate::diagnostic::{Diagnostic, nearest};
use crate::syntax::plan::{Rule, starts_line};

impl ParseFailure<'_> {
    pub(super) fn misspelt(&self) -> Option<Diagnostic> {
        let words = self.expected.iter().flat_map(|&rule| describe(rule));
        let keywords = words.filter_map(|word| word.strip_prefix('`')?.strip_suffix('`'));
        let token = self.site.token;
        let alias = match token {
            "param" | "input" => Some("parameter"),
            "let" | "var" | "const" => Some("set"),
            "include" => Some("import"),
            _ => None,
        };
        let keywords: Vec<&str> = keywords.filter(|it| it.len() > 2).collect();
        let meant = alias.filter(|it| keywords.contains(it)).or_else(|| nearest(token, keywords));
        let meant = meant.filter(|&meant| meant != token)?;
        let error = self
            .error(&format!("there is no keyword `{token}`"), &format!("did you mean `{meant}`?"));
        Some(error.fix(self.site.span, meant))
    }

    pub(super) fn unexpected(&self) -> Diagnostic {
        let mut choices: Vec<&str> =
            self.expected.iter().flat_map(|&it| describe(it)).copied().collect();
        choices.sort_by_key(|choice| choice.starts_with('`'));
        if choices.contains(&"a value") {
            choices.retain(|choice| matches!(*choice, "a value" | "`]`"));
        }
        if choices.len() > 1 {
            choices.retain(|choice| *choice != "`$(…)`");
        }
        let has = |choice| choices.contains(&choice);
        let help = if self.previous == "assert" && self.expected.contains(&Rule::wrapped) {
            "write the condition inside `$(…)`, as in `assert $(output.total > 0)`"
        } else if self.expected.contains(&Rule::bare_expression) {
            "write a name or an expression, as in `after=\"load\"`"
        } else if self.at_top() {
            "a plan is made of blocks such as `session(\"name\") { … }`; start a comment with `#`"
        } else if self.previous == "context" {
            "write `context true`, `context false` or a template in quotes"
        } else if has("a prompt") && starts_line(self.source, self.site.span.start) {
            "a prompt starts with `- ` or `+ `, and its further lines are indented deeper than that"
        } else if has("a type") {
            "write one such as `string`, `int[]`, `low|high`, `{ a: string }` or `$Address`"
        } else if has("a value") {
            "write a string, a number, `true`, `false`, `null`, `[…]`, `{…}` or `$(…)`"
        } else if has("a field") || has("`:`") {
            "a field is `name: type`; put a name or an enum's value in quotes unless it is one ASCII word"
        } else if has("`mcp`") {
            "write the kind of tool and then its name, as in `mcp crm`"
        } else {
            self.example()
        };
        self.error(&self.site.expected(choices, "the end of the file"), help)
    }

    fn example(&self) -> &'static str {
        let heading = &self.source[self.heading.start..self.heading.end];
        let keyword = heading.split(|c: char| !c.is_alphabetic()).next();
        match keyword.unwrap_or_default() {
            "import" => "write `import \"shared/types.fml\"`",
            "run" => "write `run(\"other.fml\") -> vars:name { key = value }`",
            "return" => "write `return { key: $(context.name) }`",
            "test" => {
                "a test is `test(\"name\") { … }`, with `params { n = 5 }`, `given { load = … }`, `stub(\"tool\", …)`, `run(…)` and `assert $(…)`"
            }
            "system" => "write `system(\"…\")`",
            "parameter" => "write `parameter(\"name\", type=int, default=5)`",
            "set" => "write `set name = value`",
            "require" => "write `require mcp name`",
            "transformer" => "write `transformer(\"name\") { onFunctionOutput = \"tool\" … }`",
            "tool" => "write `tool(\"name\") { arguments { id: int }  schema { total: float } }`",
            "components" => {
                "write `components { schema(\"Name\") { … }  prompt(\"name\") { \"…\" } }`"
            }
            "session" if !self.site.before[self.heading.start..].contains('{') => {
                "write `session(\"name\", after=\"other\") { … }`"
            }
            "session" => {
                "statements look like `set n = 5`, `resource \"path\"` and `call(\"tool\") -> x { n = 5 }`"
            }
            _ => "write `call(\"tool\") -> name { key = value }`",
        }
    }
}

fn describe(rule: Rule) -> &'static [&'static str] {
    use Rule::*;
    match rule {
        session | session_word => &["`session`"],
        parameter | parameter_word => &["`parameter`"],
        set | set_word => &["`set`"],
        require | require_word => &["`require`"],
        call | call_word => &["`call`"],
        import | import_word => &["`import`"],
        run | run_word => &["`run`"],
        returns | return_word => &["`return`"],
        system | system_word => &["`system`"],
        transformer | transformer_word => &["`transformer`"],
        components | components_word => &["`components`"],
        tool_block | tool_word => &["`tool`"],
        arguments | arguments_word => &["`arguments`"],
        schema | schema_word | schema_component => &["`schema`"],
        prompt_word | prompt_component => &["`prompt`"],
        use_tool | use_word => &["`use`"],
        resource | resource_word => &["`resource`"],
        context | context_word => &["`context`"],
        test_block | test_word => &["`test`"],
        params_block | params_word => &["`params`"],
        given_block | given_word => &["`given`"],
        stub | stub_word => &["`stub`"],
        assertion | assert_word => &["`assert`"],
        wrapped => &["`$(…)`"],
        search_word => &["`search`"],
        tool_kind => &["`mcp`", "`collection`", "`function`"],
        prompt => &["a prompt"],
        type_of => &["a type"],
        field => &["a field"],
        argument | entry | parameter_argument | session_argument => &["`key = value`"],
        null | bare_expression | piece | choices => &["a value"],
        word => &["a name"],
        string => &["a string"],
        open_paren => &["`(`"],
        close_paren => &["`)`"],
        close_brace => &["`}`"],
        close_bracket => &["`]`"],
        open_brace | statements | signature | test_body => &["`{`"],
        colon => &["`:`"],
        equals => &["`=`"],
        _ => &[],
    }
}
