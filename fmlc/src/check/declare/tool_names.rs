//! Which tool a name means. The rules are the runtime's: `find`, `crm:find` or `crm_find`.

use std::collections::HashSet;

use super::tools;
use crate::check::report::listing;
use crate::check::{Checker, Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::lock::{self, Lock};
use crate::syntax::ast::{self, Name, ToolKind, ValueKind};

/// A tool of the lock.
#[derive(Clone, Copy)]
pub(super) struct Locked<'l> {
    pub source: &'l lock::Source,
    pub tool: &'l lock::Tool,
}

/// A full name wins over another tool's short one.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Match {
    Short,
    Full,
}

impl Locked<'_> {
    /// `crm:find`, which no other tool is called.
    pub fn unique_name(self) -> String {
        format!("{}:{}", self.source.name, self.tool.name)
    }

    /// Whether a transformer's trigger, which may have a `*`, names it.
    pub fn is_called(self, trigger: &str) -> bool {
        let names =
            [self.tool.name.clone(), self.unique_name(), self.unique_name().replacen(':', "_", 1)];
        self.matches(trigger).is_some()
            || (trigger.contains('*') && names.iter().any(|name| tools::matches(trigger, name)))
    }

    fn matches(self, written: &str) -> Option<Match> {
        let (source, tool) = (self.source.name.as_str(), self.tool.name.as_str());
        let after = |separator| written.strip_prefix(source)?.strip_prefix(separator);
        // A collection's functions start with its type, as `postgres_query` does.
        let typed = tool.split_once('_').filter(|_| self.source.kind == ToolKind::Collection);
        let is_full = match typed {
            Some((kind, _)) if kind == source => written == tool,
            _ => after('_') == Some(tool),
        };
        if is_full || after(':') == Some(tool) {
            return Some(Match::Full);
        }
        let is_tool = |rest| rest == tool || typed.is_some_and(|(_, bare)| rest == bare);
        (written == tool || after(':').or(after('_')).is_some_and(is_tool)).then_some(Match::Short)
    }

    /// The form of its name that is nearest to `written`.
    fn spelling(self, written: &str) -> String {
        let forms =
            [self.tool.name.clone(), self.unique_name(), self.unique_name().replacen(':', "_", 1)];
        let usual = &forms[usize::from(written.contains(':'))];
        nearest(written, forms.iter().map(String::as_str)).unwrap_or(usual).to_owned()
    }

    pub fn description(self) -> Option<String> {
        Some(self.tool.description.clone()).filter(|text| !text.is_empty())
    }

    fn symbol(self, name: String) -> Symbol {
        Symbol::new(SymbolKind::Function, name).described(&self.description())
    }
}

/// The tools that a plan can name.
pub(super) struct ToolNames<'a> {
    /// The servers and collections in its `require`s and `use`s.
    sources: HashSet<&'a str>,
    /// The names in its `require function`s and `use function`s.
    pub functions: HashSet<&'a str>,
    locked: Vec<Locked<'a>>,
    /// Whether there is a lock with every source that the plan names.
    pub is_complete: bool,
}

impl<'a> ToolNames<'a> {
    /// Checks the `require`s and `use`s against the lock.
    pub fn new(checker: &mut Checker, file: &'a ast::File, lock: Option<&'a Lock>) -> Self {
        let (mut sources, mut functions) = (HashSet::new(), HashSet::new());
        let mut is_complete = lock.is_some();
        for usage in file.tool_uses() {
            let Some(name) = &usage.name else { continue };
            match usage.kind {
                ToolKind::Function => drop(functions.insert(name.value.as_str())),
                ToolKind::Mcp | ToolKind::Collection => {
                    let is_new = sources.insert(name.value.as_str());
                    let Some(lock) = lock else { continue };
                    let same_kind = || lock.sources.iter().filter(|it| it.kind == usage.kind);
                    match same_kind().find(|source| source.name == name.value) {
                        Some(source) => check_allowlist(checker, usage, source),
                        None if is_new => {
                            is_complete = false;
                            report_unlocked(checker, name, same_kind().map(|it| it.name.as_str()));
                        }
                        None => {}
                    }
                }
                ToolKind::Apicp | ToolKind::Search => {}
            }
        }
        // A plan with a `require` connects only what it names, but a `function` is looked for anywhere.
        let has_require = file.items.iter().any(|item| matches!(item, ast::Item::Require(_)));
        let is_reached = |source: &&lock::Source| {
            !has_require || !functions.is_empty() || sources.contains(source.name.as_str())
        };
        let reached = lock.into_iter().flat_map(|lock| &lock.sources).filter(is_reached);
        let locked = reached.flat_map(tools_of).collect();
        Self { sources, functions, locked, is_complete }
    }

    /// The tools of the lock that `written` names best. More than one is ambiguous.
    pub fn find(&self, written: &str) -> Vec<Locked<'a>> {
        best_matches(&self.locked, written)
    }

    /// Whether two names are spellings of one tool. The second may be a trigger with a `*`.
    pub fn are_same(&self, a: &str, b: &str) -> bool {
        if b.contains('*') {
            // With no lock, a short name may belong to any source.
            let may_match = self.find(a).is_empty()
                && self.split(a).0.is_none()
                && tools::matches(self.split(b).1, a);
            return may_match || tools::matches(b, a) || tools::matches(b, self.split(a).1);
        }
        if let ([a], [b]) = (&self.find(a)[..], &self.find(b)[..]) {
            return std::ptr::eq(a.tool, b.tool);
        }
        let without_type = |function: &'_ str| {
            let mut types = ["fs_", "http_", "postgres_"].into_iter();
            types.find_map(|it| function.strip_prefix(it)).unwrap_or(function).to_owned()
        };
        a.replacen(':', "_", 1) == b.replacen(':', "_", 1)
            || match (self.split(a), self.split(b)) {
                ((None, _), (None, _)) => false,
                ((Some(a), _), (Some(b), _)) if a != b => false,
                ((_, a), (_, b)) => without_type(a) == without_type(b),
            }
    }

    /// The source that a name starts with, if any, and the rest.
    fn split<'n>(&self, name: &'n str) -> (Option<&'n str>, &'n str) {
        let at = name.find(':').or_else(|| {
            name.match_indices('_').map(|(at, _)| at).find(|&at| self.sources.contains(&name[..at]))
        });
        at.map_or((None, name), |at| (Some(&name[..at]), &name[at + 1..]))
    }

    /// What an editor offers in place of `written`. After `crm:`, that is the rest of the name.
    pub fn completions(&self, written: &str) -> Vec<Symbol> {
        let source = written.split_once(':').map(|(source, _)| source);
        let tools =
            self.locked.iter().filter(|it| source.is_none_or(|name| it.source.name == name));
        let symbol = |it: &Locked| match source.is_some() || self.find(&it.tool.name).len() == 1 {
            true => it.symbol(it.tool.name.clone()),
            false => it.symbol(it.unique_name()),
        };
        tools.map(symbol).collect()
    }

    /// The name of a locked tool that `written` is a typo of.
    pub fn near_miss(&self, written: &str) -> Option<String> {
        if written.contains('*') {
            return None;
        }
        let spellings: Vec<String> = self.locked.iter().map(|it| it.spelling(written)).collect();
        nearest(written, spellings.iter().map(String::as_str)).map(str::to_owned)
    }

    /// Reports a name that means no tool, or several. `blocks` are the names of the `tool` blocks.
    pub fn report_unknown(&self, checker: &mut Checker, name: &Name, blocks: &[&str]) {
        let (written, found) = (name.value.as_str(), self.find(&name.value));
        if !found.is_empty() {
            let names: Vec<String> = found.iter().map(|it| it.unique_name()).collect();
            let help = format!("write one of {}", listing(names.iter().map(String::as_str)));
            let message = format!("`{written}` names more than one tool");
            return checker.report.add(Code::UnknownTool, name.span, message, help);
        }
        let error = Diagnostic::new(
            Code::UnknownTool,
            name.span,
            format!("there is no tool `{written}` in the lock"),
        );
        let near = || {
            self.near_miss(written)
                .or_else(|| nearest(written, blocks.iter().copied()).map(str::to_owned))
        };
        let error = match checker.report.suggests().then(near).flatten() {
            Some(near) => checker.report.replace(error, name, &near).help(format!("did you mean `{near}`?")),
            None => error.help("run `fmlc lock` if the tool is new; declare a Rust function with a `tool` block or `require function`"),
        };
        checker.report.push(error);
    }
}

fn tools_of(source: &lock::Source) -> impl Iterator<Item = Locked<'_>> {
    source.tools.iter().map(move |tool| Locked { source, tool })
}

fn best_matches<'l>(tools: &[Locked<'l>], written: &str) -> Vec<Locked<'l>> {
    let best = tools.iter().filter_map(|tool| tool.matches(written)).max();
    tools.iter().filter(|tool| best.is_some() && tool.matches(written) == best).copied().collect()
}

fn report_unlocked<'l>(checker: &mut Checker, name: &Name, locked: impl Iterator<Item = &'l str>) {
    let message = format!("`{}` is not in the lock", name.value);
    let help = match nearest(&name.value, locked) {
        Some(near) => format!("did you mean `{near}`? If not, run `fmlc lock` again"),
        None => "run `fmlc lock` again".to_owned(),
    };
    checker.report.add(Code::BadLock, name.span, message, help);
}

fn check_allowlist(checker: &mut Checker, usage: &ast::ToolUse, source: &lock::Source) {
    let lists = usage.options.iter().filter(|option| option.key.value == "allowlist");
    let tools: Vec<Locked> = tools_of(source).collect();
    for list in lists {
        let ValueKind::List(entries) = &list.value.value else { continue };
        for entry in entries {
            let ValueKind::String(text) = &entry.value else { continue };
            let name = Name { value: text.value.clone(), span: entry.span };
            let mut found = best_matches(&tools, &format!("{}:{}", source.name, name.value));
            found.extend(best_matches(&tools, &name.value));
            if let Some(tool) = found.first() {
                checker.report.mention(&name, || tool.symbol(name.value.clone()));
                continue;
            }
            let message = format!("`{}` has no tool `{}` in the lock", source.name, name.value);
            let choices = || tools.iter().map(|it| it.symbol(it.spelling(&name.value))).collect();
            checker.report.unknown(Code::UnknownTool, &name, message, "tools", choices);
        }
    }
}
