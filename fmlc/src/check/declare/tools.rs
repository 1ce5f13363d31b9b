//! `require`, `use` and `transformer`.

use std::collections::HashSet;

use super::constants;
use crate::check::Checker;
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Text;
use crate::syntax::ast::{self, Item, Statement, ToolKind, ValueKind};
use crate::typed::{Parser, ToolUse, Transformer, Trigger};

pub(super) fn require(checker: &mut Checker, written: &ast::ToolUse) -> Option<ToolUse> {
    if written.kind == ToolKind::Search {
        let help = "remove this line, and write `use search` in each session that searches";
        checker.report.add(Code::BadTool, written.span, "`search` is never required", help);
        return None;
    }
    if let Some(option) = written.options.first() {
        let help = "put an `allowlist` on the `use` in a session";
        checker.report.add(Code::BadTool, option.key.span, "`require` takes no options", help);
    }
    source(checker, written)
}

pub(super) fn usage(checker: &mut Checker, written: &ast::ToolUse) -> Option<ToolUse> {
    let mut usage = source(checker, written)?;
    for option in checker.report.distinct(&written.options, |option| &option.key) {
        match (option.key.value.as_str(), &option.value.value) {
            ("allowlist", ValueKind::List(names)) if written.kind != ToolKind::Search => {
                usage.allowlist = names.iter().map(|name| constants::text(checker, name)).collect();
            }
            ("allowlist", _) => checker.report.add(
                Code::BadTool,
                option.value.span,
                "`allowlist` takes a list of the tools of a server or collection",
                "write it as in `use mcp crm { allowlist = [\"find\", \"get\"] }`",
            ),
            ("approve", ValueKind::List(names)) if written.kind != ToolKind::Search => {
                usage.approve =
                    names.iter().filter_map(|name| constants::text(checker, name)).collect();
            }
            ("approve", _) => checker.report.add(
                Code::BadTool,
                option.value.span,
                "`approve` takes a list of the tools whose calls must wait for a person",
                "write it as in `use mcp bank { approve = [\"pay\"] }`",
            ),
            _ => checker.report.unknown_key(&option.key, "`use`", &["allowlist", "approve"]),
        }
    }
    Some(usage)
}

fn source(checker: &mut Checker, written: &ast::ToolUse) -> Option<ToolUse> {
    if written.kind == ToolKind::Apicp {
        let help = "offer the API through an MCP server, or call it with the `http` collection";
        checker.report.add(
            Code::Unsupported,
            written.span,
            "`apicp` tools are not supported",
            help,
        );
        return None;
    }
    checker.link_tools(Some(written.kind));
    let name = written.name.as_ref().map(|name| name.value.clone()).unwrap_or_default();
    Some(ToolUse { kind: written.kind, name, allowlist: None, approve: Vec::new() })
}

/// Warns of a server or collection that is used and not required.
pub(super) fn check_required(checker: &mut Checker, written: &ast::ToolUse, requires: &[ToolUse]) {
    let (word, name) = match (written.kind, &written.name) {
        (ToolKind::Mcp, Some(name)) => ("mcp", &name.value),
        (ToolKind::Collection, Some(name)) => ("collection", &name.value),
        _ => return,
    };
    if !requires.iter().any(|it| it.kind == written.kind && it.name == *name) {
        let message = format!("the plan uses `{name}` and does not `require` it");
        let help = format!(
            "add `require {word} {name}` at the top level, so that the plan states what it needs"
        );
        checker.report.add(Code::NotRequired, written.span, message, help);
    }
}

const TRIGGERS: [(&str, Trigger); 3] = [
    ("onFunctionInput", Trigger::FunctionInput),
    ("onFunctionOutput", Trigger::FunctionOutput),
    ("onResource", Trigger::Resource),
];

pub(super) fn transformer(
    checker: &mut Checker,
    written: &ast::Transformer,
) -> Option<Transformer> {
    let reported = checker.report.diagnostics.len();
    let (mut triggers, mut parser, mut jmespath) = (Vec::new(), None, None);
    for ast::Entry { key, value } in
        checker.report.distinct(&written.body.entries, |entry| &entry.key)
    {
        let Some(text) = constants::text(checker, value) else { continue };
        match (key.value.as_str(), text.as_str()) {
            ("parser", "json") => parser = Some(Parser::Json),
            ("parser", "csv") => {
                checker.features.insert("csv");
                parser = Some(Parser::Csv);
            }
            ("parser", _) => {
                let message = format!("there is no parser `{text}`");
                checker.report.add(
                    Code::BadTransformer,
                    value.span,
                    message,
                    "the parsers are `json` and `csv`",
                );
            }
            ("jmesPath", query) => {
                checker.check_jmespath(query, value.span);
                jmespath = Some(text);
            }
            (word, _) => match TRIGGERS.into_iter().find(|trigger| trigger.0 == word) {
                Some((_, trigger)) => triggers.push((key.span, trigger, text)),
                None => {
                    let keys =
                        [&TRIGGERS.map(|trigger| trigger.0)[..], &["parser", "jmesPath"]].concat();
                    checker.report.unknown_key(key, "a transformer", &keys);
                }
            },
        }
    }
    let code = checker.script(&written.body);
    if checker.report.diagnostics.len() > reported {
        return None;
    }
    let name = &written.name;
    let mistake = |span, message: &str| {
        Diagnostic::new(
            Code::BadTransformer,
            span,
            format!("the transformer `{}` {message}", name.value),
        )
    };
    let mistake = match triggers.as_slice() {
        [] => mistake(name.span, "has no trigger")
            .help("add `onFunctionInput`, `onFunctionOutput` or `onResource`"),
        [first, second, ..] => mistake(second.0, "has two triggers")
            .related(first.0, "the first is here")
            .help("write one transformer for each"),
        [_] if parser.is_none() && jmespath.is_none() && code.is_none() => {
            mistake(name.span, "does nothing").help("add `parser`, `jmesPath` or `code(…)`")
        }
        [(_, trigger, subject)] => {
            let (name, trigger, subject) = (name.value.clone(), *trigger, subject.clone());
            return Some(Transformer { name, trigger, subject, parser, jmespath, code });
        }
    };
    checker.report.push(mistake);
    None
}

/// Warns of each `onResource` that names none of the plan's resources.
pub(super) fn check_resource_triggers(checker: &mut Checker, file: &ast::File) {
    let (mut paths, mut triggers) = (Vec::new(), Vec::new());
    for item in &file.items {
        match item {
            Item::Broken(_) => return,
            Item::Session(session) => paths.extend(session.body.iter().filter_map(|it| match it {
                Statement::Resource(resource) => Some(match &resource.source {
                    ast::ResourceSource::Path(path) => path.value.as_str(),
                    // Its name may be anything, as that of a path which is all template.
                    ast::ResourceSource::File(_) => "{{ }}",
                }),
                _ => None,
            })),
            Item::Transformer(transformer) => {
                let entries = transformer.body.entries.iter();
                triggers.extend(entries.filter(|entry| entry.key.value == "onResource"));
            }
            _ => {}
        }
    }
    let read: HashSet<_> = paths.iter().map(|path| tidy(path)).collect();
    let computed: Vec<_> = paths.iter().filter_map(|path| path.rsplit_once("}}")).collect();
    for ast::Entry { value, .. } in triggers {
        let ValueKind::String(Text { value: path, .. }) = &value.value else { continue };
        let pattern = tidy(path);
        let fits =
            |path: &String| matches(&pattern, path) || matches(&pattern.replace("**/", ""), path);
        // Of a path that is built at run time, only the end is known.
        let may_fit = |(_, end): &(_, &str)| {
            let (end, wanted) = (
                file_name(end.trim_start()),
                file_name(pattern.rsplit('*').next().unwrap_or_default()),
            );
            end.ends_with(wanted) || wanted.ends_with(end)
        };
        let is_read = read.contains(&pattern) || pattern.contains('*') && read.iter().any(fits);
        if !is_read && !computed.iter().any(may_fit) {
            let near = checker.report.suggests().then(|| nearest(path, paths.iter().copied()));
            let help = match near.flatten() {
                Some(near) => format!("did you mean `{near}`?"),
                None => "write the path as its `resource` line has it".to_owned(),
            };
            let message = format!("no session reads `{path}`, so this transformer never runs");
            checker.report.add(Code::IdleTransformer, value.span, message, help);
        }
    }
}

/// A path as the runtime compares it.
fn tidy(path: &str) -> String {
    let parts = path.split('/').filter(|part| !["", "."].contains(part));
    path.starts_with('/').then_some("").into_iter().chain(parts).collect::<Vec<_>>().join("/")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// Whether `pattern` is `name`, with any text in place of each `*`, as the runtime has it.
pub(in crate::check) fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    let after =
        |inner| middle.split('*').try_fold(inner, |it: &str, piece| Some(it.split_once(piece)?.1));
    inner.and_then(after).is_some()
}

impl Checker<'_> {
    /// Notes the back ends that a `use` or `require` of this kind can reach, or with `None` a call.
    /// A plan with a `require` connects only what it names.
    pub(in crate::check) fn link_tools(&mut self, kind: Option<ToolKind>) {
        self.features.extend(match kind {
            None if self.has_require => &[][..],
            Some(ToolKind::Mcp) if self.has_require => &["mcp"],
            // Only `tools.json` says of which type a collection is.
            Some(ToolKind::Collection) if self.has_require => &["fs", "http", "postgres"],
            _ => &["tools"],
        });
    }

    /// The JavaScript of a call or a transformer.
    pub(in crate::check) fn script(&mut self, body: &ast::Body) -> Option<String> {
        let (first, others) = body.code.split_first()?;
        for other in others {
            self.report.duplicate("`code(…)`", first.span, other.span, "join the two scripts");
        }
        self.features.insert("js");
        if first.value.contains("runFunction") {
            self.link_tools(None);
        }
        Some(first.value.clone())
    }
}
