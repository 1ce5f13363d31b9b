//! Names and text that are awkward in Rust.

use super::Generator;

const NAMES: &[&str] = &[
    "import",
    "until",
    "rounds",
    "answer",
    "last",
    "previous",
    "iteration",
    "tag",
    "type",
    "fn",
    "self",
    "Self",
    "super",
    "crate",
    "match",
    "async",
    "gen",
    "try",
    "mod",
    "use",
    "Option",
    "Result",
    "String",
    "Vec",
    "Box",
    "Some",
    "None",
    "Ok",
    "Err",
    "Params",
    "Output",
    "Default",
    "Debug",
    "Clone",
    "Copy",
    "Send",
    "Sync",
    "Sized",
    "From",
    "Into",
    "Iterator",
    "ToString",
    "Error",
    "Slots",
    "Value",
    "Data",
    "At",
    "PLAN",
    "OUTLINE",
    "PATTERN",
    "Ok_",
    "D",
    "run",
    "plan",
    "main",
    "new",
    "default",
    "value",
    "clone",
    "step",
    "chat",
    "out",
    "item",
    "first",
    "given",
    "results",
    "top",
    "now",
    "drop",
    "format",
    "vec",
    "fml",
    "std",
    "core",
    "serde",
    "schemars",
    "types",
    "sessions",
    "schema",
    "after",
    "code",
    "i64",
    "str",
    "usize",
    "keyPoints",
    "key_points",
    "KeyPoints",
    "key-points",
    "key_points_2",
    "_",
    "__field0",
    "a",
    "A",
    "1st",
    "2",
    "two words",
    "名前",
    "имя",
    "größe",
    "😀",
    "a.b",
    "a/b~c",
    "$ref",
    "{x}",
    "\"",
    "\\",
    "*/",
];

const TEXTS: &[&str] = &[
    "plain",
    "{ braces }",
    "{0}",
    "{\"a\":{\"b\":1} }",
    "\"quoted\"",
    "it's",
    "back\\slash \\n",
    "*/ /*",
    "r#\"raw\"#",
    "100%",
    "$x",
    "世界",
    "<b>[link]</b>",
    "```",
    "\u{202e}reversed",
    "a\ttab",
];

/// Whether the name can follow a dot in both languages.
pub fn is_plain(name: &str) -> bool {
    is_identifier(name) && !name.contains('-')
}

/// Whether FML takes the name without quotes.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl Generator {
    /// So many different names, all of which `fit`.
    pub(super) fn names(&mut self, count: usize, fit: fn(&str) -> bool) -> Vec<String> {
        let mut names: Vec<_> =
            NAMES.iter().filter(|it| fit(it)).map(|it| it.to_string()).collect();
        // Neighbours in the list are the likeliest to clash.
        let turn = self.rng.usize(..names.len());
        names.rotate_left(turn);
        names.truncate(count * 3);
        self.rng.shuffle(&mut names);
        names.truncate(count);
        names
    }

    /// A name that no variable has had.
    pub(super) fn variable(&mut self) -> String {
        self.variables += 1;
        format!("{}{}", self.names(1, is_plain)[0], "_".repeat(self.variables))
    }

    pub(super) fn text(&mut self) -> &'static str {
        self.pick(TEXTS)
    }
}
