//! Follows `import` and `run` from file to file, and parses each file once.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{FileId, Sources, decode, paths};
use crate::diagnostic::{Code, Diagnostic};
use crate::loader::{Files, Loader};
use crate::on_large_stack;
use crate::syntax::ast::{self, Item, Name};
use crate::syntax::plan::parse_from;
use crate::syntax::{MAX_FILE_BYTES, Span};

/// The files that one plan may reach, with its own.
pub const MAX_FILES: usize = 1_000;

/// The files in one chain of `import`s and `run`s.
pub const MAX_DEPTH: usize = 64;

/// The bytes in all files together.
const MAX_BYTES: usize = 4 * MAX_FILE_BYTES;

/// The files as trees, and how they lead to each other.
#[derive(Default)]
pub(crate) struct Loaded {
    pub sources: Sources,
    /// By file.
    pub trees: Vec<ast::File>,
    /// Each file after all that it names.
    pub order: Vec<FileId>,
    /// The files that the caller named.
    pub roots: Vec<FileId>,
    /// The file that the path at each span leads to. One that has been reported leads nowhere.
    pub targets: HashMap<Span, FileId>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Whether the tests of the files that the caller names are read. Those of other files never are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tests {
    Kept,
    Dropped,
}

/// Loads the plan whose text is `source`, the plans at `others`, and all that they reach.
pub(crate) fn load(source: &str, files: Files, others: &[String], tests: Tests) -> Loaded {
    let loaded = Loaded { sources: Sources::one(files.plan, source), ..Loaded::default() };
    let mut search = Search {
        loader: files.loader,
        tests,
        loaded,
        known: HashMap::new(),
        heights: Vec::new(),
        chain: Vec::new(),
        is_too_large: false,
    };
    search.known.insert(search.identity(files.plan), FileId(0));
    search.visit(FileId(0), true);
    search.loaded.roots.push(FileId(0));
    for path in others {
        match search.open(path, None) {
            Ok(file) => search.loaded.roots.push(file),
            Err(error) => search.report(error),
        }
    }
    search.loaded
}

impl Loaded {
    /// The files that some plan runs.
    pub fn inner_plans(&self) -> BTreeSet<FileId> {
        let mut inner = BTreeSet::new();
        for file in self.order.iter().rev() {
            if self.roots.contains(file) || inner.contains(file) {
                inner.extend(
                    self.trees[file.0].runs().filter_map(|run| self.targets.get(&run.name.span)),
                );
            }
        }
        inner
    }

    /// The files that this one imports, directly or through others, each once and after its own imports.
    pub fn imports(&self, file: FileId) -> Vec<FileId> {
        let mut all = Vec::new();
        self.add_imports(file, &mut HashSet::new(), &mut all);
        all
    }

    fn add_imports(&self, file: FileId, seen: &mut HashSet<FileId>, all: &mut Vec<FileId>) {
        for &imported in
            self.trees[file.0].imports().filter_map(|path| self.targets.get(&path.span))
        {
            if seen.insert(imported) {
                self.add_imports(imported, seen, all);
                all.push(imported);
            }
        }
    }
}

/// The plan and each that it runs: its path, and its tree with the `tool` blocks that it imports.
/// The error is why a file cannot be read or parsed.
pub fn plans(source: &str, files: Files) -> Result<Vec<(String, ast::File)>, Vec<Diagnostic>> {
    on_large_stack(|| {
        let loaded = load(source, files, &[], Tests::Kept);
        let is_broken = loaded
            .trees
            .iter()
            .flat_map(|tree| &tree.items)
            .any(|it| matches!(it, Item::Broken(_)));
        let mut paths = loaded
            .trees
            .iter()
            .flat_map(|tree| tree.imports().chain(tree.runs().map(|run| &run.name)));
        if is_broken || paths.any(|path| !loaded.targets.contains_key(&path.span)) {
            return Err(loaded.diagnostics.clone());
        }
        let plan = |file: FileId| {
            let mut tree = loaded.trees[file.0].clone();
            let imported =
                loaded.imports(file).into_iter().flat_map(|it| loaded.trees[it.0].tools());
            tree.items.extend(imported.cloned().map(Item::Tool));
            (loaded.sources[file].path.clone(), tree)
        };
        Ok([FileId(0)].into_iter().chain(loaded.inner_plans()).map(plan).collect())
    })
}

struct Search<'a> {
    loader: &'a dyn Loader,
    tests: Tests,
    loaded: Loaded,
    known: HashMap<String, FileId>,
    /// For each file, the files in the longest chain from it. Absent while it is being visited.
    heights: Vec<Option<usize>>,
    /// The paths that are being followed.
    chain: Vec<Link>,
    /// Whether a limit has been reported.
    is_too_large: bool,
}

struct Link {
    holder: FileId,
    verb: &'static str,
    path: Name,
}

impl Search<'_> {
    fn identity(&self, path: &str) -> String {
        self.loader.identity(path).unwrap_or_else(|| paths::tidy(path))
    }

    fn report(&mut self, error: Diagnostic) {
        if error.code != Code::TooLarge || !std::mem::replace(&mut self.is_too_large, true) {
            self.loaded.diagnostics.push(error);
        }
    }

    /// Parses the file that was added last, and follows its paths.
    fn visit(&mut self, file: FileId, is_text: bool) {
        let (sources, span) = (&self.loaded.sources, self.loaded.sources[file].span);
        let unread = Item::Broken(ast::Broken { keyword: String::new(), name: None, span });
        let (mut tree, diagnostics) = match is_text {
            true => parse_from(sources.text(), span.start),
            false => (ast::File { items: vec![unread] }, Vec::new()),
        };
        if self.tests == Tests::Dropped || sources[file].reached_by.is_some() {
            tree.items.retain(|item| !matches!(item, Item::Test(_)));
        }
        let imports = tree.imports().map(|path| ("imports", path.clone()));
        let links: Vec<_> =
            imports.chain(tree.runs().map(|run| ("runs", run.name.clone()))).collect();
        self.loaded.diagnostics.extend(diagnostics);
        self.loaded.trees.push(tree);
        self.heights.push(None);

        let mut height = 1;
        for (verb, path) in links {
            let (span, resolved) =
                (path.span, paths::resolve(&self.loaded.sources[file].path, &path));
            self.chain.push(Link { holder: file, verb, path });
            match resolved.and_then(|path| self.open(&path, Some(span))) {
                Ok(target) => {
                    height = height.max(1 + self.heights[target.0].unwrap_or_default());
                    self.loaded.targets.insert(span, target);
                }
                Err(error) => self.report(error),
            }
            self.chain.pop();
        }
        self.heights[file.0] = Some(height);
        self.loaded.order.push(file);
    }

    fn open(&mut self, path: &str, reached_by: Option<Span>) -> Result<FileId, Diagnostic> {
        let (span, identity) = (reached_by.unwrap_or_default(), self.identity(path));
        let known = self.known.get(&identity).copied();
        let height = match known {
            Some(file) => self.heights[file.0].ok_or_else(|| self.cycle(file, span))?,
            None => 1,
        };
        if self.chain.len() + height > MAX_DEPTH {
            let message = format!(
                "this makes a chain of more than {MAX_DEPTH} files that import or run each other"
            );
            return Err(too_large(span, message));
        }
        if let Some(file) = known {
            return Ok(file);
        }
        if self.known.len() == MAX_FILES {
            return Err(too_large(span, format!("a plan may reach at most {MAX_FILES} files")));
        }
        if self.loaded.sources.text().len() > MAX_BYTES {
            return Err(too_large(
                span,
                format!("a plan's files may have at most {} MiB in all", MAX_BYTES >> 20),
            ));
        }
        let bytes = self.read(path, span)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let file =
            self.loaded.sources.push(path.into(), &String::from_utf8_lossy(bytes), reached_by);
        self.known.insert(identity, file);
        let start = self.loaded.sources[file].span.start;
        let error = decode(bytes).err().map(|error| Diagnostic {
            span: Span::new(start + error.span.start, start + error.span.end),
            ..error
        });
        self.visit(file, error.is_none());
        self.loaded.diagnostics.extend(error);
        Ok(file)
    }

    fn read(&self, path: &str, span: Span) -> Result<Vec<u8>, Diagnostic> {
        let name = paths::tidy(path);
        let message = match self.loader.load(path) {
            Ok(Some(bytes)) => return Ok(bytes),
            Ok(None) => format!("there is no file `{name}`"),
            Err(error) => format!("cannot read `{name}`: {error}"),
        };
        let error = Diagnostic::new(Code::BadPath, span, message);
        let end = span.end.saturating_sub(1);
        Err(match self.loader.load(&format!("{path}.fml")) {
            Ok(Some(_)) => error.help("add `.fml`").fix(Span::new(end, end), ".fml"),
            _ => error.help("a path is relative to the file that holds it"),
        })
    }

    /// The error for the path at `span`, which leads back to `file`.
    fn cycle(&self, file: FileId, span: Span) -> Diagnostic {
        let sources = &self.loaded.sources;
        let links = self.chain.iter().skip_while(|link| link.holder != file).map(|link| {
            let Link { holder, verb, path } = link;
            (path.span, format!("`{}` {verb} `{}`", sources[*holder].name, path.value))
        });
        let mut related: Vec<_> = links.collect();
        let steps: Vec<&str> = related.iter().map(|link| link.1.as_str()).collect();
        let message = format!("these files form a cycle: {}", steps.join(", "));
        let help = match self.chain.last() {
            Some(Link { verb: "runs", .. }) => {
                "a plan cannot run itself; `until` and `rounds` repeat a session"
            }
            _ => "move what both need to a file that imports neither",
        };
        related.pop();
        Diagnostic { related, ..Diagnostic::new(Code::Cycle, span, message).help(help) }
    }
}

fn too_large(span: Span, message: String) -> Diagnostic {
    Diagnostic::new(Code::TooLarge, span, message)
        .help("merge some of the files, or split the plan")
}
