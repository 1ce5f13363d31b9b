//! A plan as a diagram: one model, written as Mermaid or as DOT.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use fmlc::sources::{FileId, Sources};
use fmlc::syntax::ast::ToolKind;
use fmlc::typed::{Body, Plan, Project, Session, Statement, ToolUse, Types};

/// In characters. A longer line of a label is cut.
const LONGEST_LINE: usize = 100;

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<(usize, usize)>,
    /// Each plan that is run, once: its file's name and its nodes.
    plans: Vec<(String, Range<usize>)>,
    /// From a node to a place in `plans`.
    runs: Vec<(usize, usize)>,
}

struct Node {
    shape: Shape,
    lines: Vec<String>,
}

#[derive(Clone, Copy)]
enum Shape {
    Session,
    FanOut,
    Gate,
    /// The top-level calls, or the top-level `return`.
    Start,
    Test,
}

impl Graph {
    pub fn new(sources: &Sources, project: &Project) -> Self {
        let (mut graph, mut runs, mut places) = (Self::default(), Vec::new(), HashMap::new());
        for file in (0..project.modules.len()).map(FileId) {
            let Some(plan) = project.plan(file) else { continue };
            let first = graph.nodes.len();
            runs.extend(graph.add_plan(sources.text(), plan, &project.types));
            if file.0 > 0 {
                places.insert(file, graph.plans.len());
                graph.plans.push((shortened(&sources[file].name), first..graph.nodes.len()));
            }
        }
        runs.sort();
        runs.dedup();
        graph.runs =
            runs.into_iter().filter_map(|(node, file)| Some((node, *places.get(&file)?))).collect();
        graph
    }

    /// Gives each node that runs a plan, with that plan's file.
    fn add_plan(&mut self, source: &str, plan: &Plan, types: &Types) -> Vec<(usize, FileId)> {
        let calls: Vec<_> = calls(&plan.prelude.body, types).collect();
        let start = (!calls.is_empty()).then(|| self.add(Shape::Start, calls, &[]));
        let mut runs: Vec<_> =
            plan.prelude.body.plans().filter_map(|file| Some((start?, file))).collect();
        let mut nodes = Vec::new();
        for session in &plan.sessions {
            let mut from: Vec<usize> =
                session.after.iter().filter_map(|&earlier| nodes.get(earlier).copied()).collect();
            if from.is_empty() {
                from.extend(start);
            }
            if !session.gates.is_empty() {
                let written =
                    session.gates.iter().filter_map(|it| source.get(it.span.start..it.span.end));
                let lines = written.zip(0..).map(|(condition, number)| {
                    let word = if number == 0 { "if" } else { "and" };
                    format!("{word} {}", condition.replace("\\\"", "\""))
                });
                from = vec![self.add(Shape::Gate, lines.collect(), &from)];
            }
            let shape = if session.fan_out.is_some() { Shape::FanOut } else { Shape::Session };
            let node = self.add(shape, label(session, types), &from);
            self.edges.extend(session.repeat.as_ref().map(|_| (node, node)));
            runs.extend(session.body.plans().map(|file| (node, file)));
            nodes.push(node);
        }
        for test in &plan.tests {
            let cases = test.cases.iter().map(|file| format!("for each case of {file}"));
            let stubs = test.stubs.iter().map(|tool| format!("stubs {tool}"));
            let lines = [format!("test {}", test.name)].into_iter().chain(cases).chain(stubs);
            let node =
                self.add(Shape::Test, lines.chain(self::calls(&test.checks, types)).collect(), &[]);
            runs.extend(test.checks.plans().map(|file| (node, file)));
        }
        if let Some((_, ty)) = &plan.epilogue {
            let followed: HashSet<_> = plan.sessions.iter().flat_map(|it| &it.after).collect();
            let last = nodes.iter().enumerate().filter(|(number, _)| !followed.contains(number));
            let mut from: Vec<usize> = last.map(|(_, node)| *node).collect();
            from.extend(start.filter(|_| nodes.is_empty()));
            self.add(Shape::Start, vec![format!("returns {}", types.show(ty))], &from);
        }
        runs
    }

    fn add(&mut self, shape: Shape, lines: Vec<String>, from: &[usize]) -> usize {
        let number = self.nodes.len();
        self.nodes.push(Node { shape, lines: lines.iter().map(|line| shortened(line)).collect() });
        self.edges.extend(from.iter().map(|&from| (from, number)));
        number
    }

    pub fn mermaid(&self) -> String {
        let mut text = "flowchart TD\n".to_owned();
        for (number, node) in self.nodes.iter().enumerate() {
            let (open, close) = match node.shape {
                Shape::Session => ("[", "]"),
                Shape::FanOut => ("[[", "]]"),
                Shape::Gate => ("{{", "}}"),
                Shape::Start => ("([", "])"),
                Shape::Test => (">", "]"),
            };
            let lines: Vec<_> = node.lines.iter().map(|line| mermaid_text(line)).collect();
            text += &format!("    n{number}{open}\"{}\"{close}\n", lines.join("<br/>"));
        }
        text.extend(self.edges.iter().map(|(from, to)| format!("    n{from} --> n{to}\n")));
        for (place, (name, nodes)) in self.plans.iter().enumerate() {
            text += &format!("    subgraph p{place}[\"{}\"]\n", mermaid_text(name));
            text.extend(nodes.clone().map(|node| format!("        n{node}\n")));
            text += "    end\n";
        }
        text.extend(self.runs.iter().map(|(node, plan)| format!("    n{node} -.-> p{plan}\n")));
        text
    }

    pub fn dot(&self) -> String {
        let mut text =
            "digraph plan {\n    node [shape=box, fontname=\"sans-serif\"];\n".to_owned();
        for (number, node) in self.nodes.iter().enumerate() {
            let shape = match node.shape {
                Shape::Session => "",
                Shape::FanOut => ", peripheries=2",
                Shape::Gate => ", shape=hexagon",
                Shape::Start => ", style=rounded",
                Shape::Test => ", shape=note",
            };
            let label =
                node.lines.iter().map(|line| dot_text(line)).collect::<Vec<_>>().join("\\n");
            text += &format!("    n{number} [label=\"{label}\"{shape}];\n");
        }
        text.extend(self.edges.iter().map(|(from, to)| format!("    n{from} -> n{to};\n")));
        for (place, (name, nodes)) in self.plans.iter().enumerate() {
            let nodes: String = nodes.clone().map(|node| format!(" n{node};")).collect();
            text += &format!(
                "    subgraph cluster_{place} {{ label=\"{}\";{nodes} }}\n",
                dot_text(name)
            );
        }
        text.extend((!self.runs.is_empty()).then_some("    compound=true;\n"));
        for &(node, plan) in &self.runs {
            let first = self.plans[plan].1.start;
            text += &format!("    n{node} -> n{first} [style=dashed, lhead=cluster_{plan}];\n");
        }
        text + "}\n"
    }
}

fn label(session: &Session, types: &Types) -> Vec<String> {
    let fan_out = session.fan_out.iter().map(|fan_out| format!("for each of {}", fan_out.source));
    let name = [session.name.clone()].into_iter();
    let repeat = session
        .repeat
        .iter()
        .map(|it| format!("until {}, at most {} rounds", it.source[0], it.source[1]));
    name.chain(fan_out)
        .chain(repeat)
        .chain(session.settings.stream.map(|_| "streams".to_owned()))
        .chain(session.settings.by_person.then(|| "asks a person".to_owned()))
        .chain(session.uses.iter().map(tool))
        .chain(calls(&session.body, types))
        .collect()
}

fn tool(tool: &ToolUse) -> String {
    let kind = match tool.kind {
        ToolKind::Mcp => "mcp",
        ToolKind::Collection => "collection",
        ToolKind::Function => "function",
        ToolKind::Apicp => "apicp",
        ToolKind::Search => "search",
    };
    let approval = if tool.approve.is_empty() { "" } else { ", with approval" };
    format!("uses {kind} {}{approval}", tool.name)
}

fn calls(body: &Body, types: &Types) -> impl Iterator<Item = String> {
    body.statements.iter().filter_map(|statement| match statement {
        Statement::Call(call) if call.plan.is_some() => Some(format!("runs {}", call.name)),
        Statement::Call(call) => {
            let verb = if call.code.is_some() { "runs the script" } else { "calls" };
            let result = call.result_type.as_ref().map(|it| format!(" → {}", types.show(&it.ty)));
            let once = if call.once.is_some() { ", once" } else { "" };
            let approval = if call.approve.is_some() { ", with approval" } else { "" };
            Some(format!("{verb} {}{}{once}{approval}", call.name, result.unwrap_or_default()))
        }
        Statement::File(file, _) if file.ty.element().is_some() => Some("reads files".into()),
        Statement::File(..) => Some("reads a file".into()),
        _ => None,
    })
}

fn shortened(line: &str) -> String {
    let words = line.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Mermaid reads HTML, Markdown, icons and directives in a label, so most signs become entities.
fn mermaid_text(line: &str) -> String {
    let mut text = String::new();
    for (at, c) in line.char_indices() {
        let in_word = line[..at].ends_with(char::is_alphanumeric)
            && line[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        let is_safe = match c {
            '_' | '-' => in_word,
            '.' => !line[..at].ends_with(char::is_numeric),
            _ => !c.is_ascii_punctuation() || "(),'=?/".contains(c),
        };
        if is_safe {
            text.push(c);
        } else {
            text += &format!("#{};", u32::from(c));
        }
    }
    text
}

fn dot_text(line: &str) -> String {
    line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
