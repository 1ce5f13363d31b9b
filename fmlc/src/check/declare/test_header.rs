//! The arguments after a test's name.

use crate::check::Checker;
use crate::diagnostic::Code;
use crate::syntax::ast::{self, SessionArgument};

pub(in crate::check) struct TestHeader {
    pub cases: Option<String>,
    pub pass: f64,
    pub is_live: bool,
}

impl TestHeader {
    pub fn read(checker: &mut Checker, test: &ast::Test) -> Self {
        let (mut header, report) =
            (Self { cases: None, pass: 1.0, is_live: false }, &mut checker.report);
        if test.name.value.trim().is_empty() {
            let help = "say between the quotes what it shows";
            report.add(Code::BadTest, test.name.span, "a test needs a name", help);
        }
        for SessionArgument { key, value } in report.distinct(&test.arguments, |it| &it.key) {
            let text = value.value.trim();
            let mut refuse = |message, help| report.add(Code::BadTest, value.span, message, help);
            match key.value.as_str() {
                "cases" => {
                    if text.is_empty() || text.contains("{{") || text.contains("$(") {
                        refuse(
                            "`cases` takes the path of a file",
                            "write it from the plan's folder, as in `cases=\"tickets.csv\"`",
                        );
                    }
                    header.cases = Some(value.value.clone());
                }
                "pass" => match text.parse().ok().filter(|it| (0.0..=1.0).contains(it)) {
                    Some(share) => header.pass = share,
                    None => refuse(
                        "`pass` takes a number from 0 to 1",
                        "write `pass=0.9` if nine cases in ten must hold",
                    ),
                },
                "tools" if text == "live" => header.is_live = true,
                "tools" => refuse(
                    "`tools` takes only `live`",
                    "without it, a test calls no tool that it has not stubbed",
                ),
                _ => report.unknown_key(key, "a test", &["cases", "pass", "tools"]),
            }
        }
        header
    }
}
