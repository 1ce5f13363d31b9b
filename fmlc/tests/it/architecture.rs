//! The code map of `docs/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![path.to_owned()],
        Err(_) => Vec::new(),
    }
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

#[test]
fn every_module_is_on_the_map_and_imports_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let map = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    for package in ["fmlc", "fml-runtime"] {
        let section =
            map.split("\n### ").find(|it| it.starts_with(&format!("`{package}/`"))).unwrap();
        let cells = section
            .lines()
            .filter(|it| it.starts_with("| `"))
            .filter_map(|it| it.split('|').nth(1));
        let paths: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
        let rank = |module: &str| paths.iter().position(|path| first_word(path) == module);
        let src = root.join(package).join("src");
        assert_eq!(paths.iter().find(|path| !src.join(path).exists()), None);
        for file in sources(&src) {
            let module = first_word(file.strip_prefix(&src).unwrap().to_str().unwrap());
            if ["lib", "main"].contains(&module)
                || file.iter().any(|it| it == "tests" || it == "tests.rs")
            {
                continue;
            }
            let own = rank(module).unwrap_or_else(|| panic!("`{module}` is not on the map"));
            let text = fs::read_to_string(&file).unwrap();
            let code =
                text.split("#[cfg(test)]\nmod tests {").next().unwrap().replace("$crate", "");
            for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
                let mut imported = line.split("crate::").skip(1).map(first_word).filter_map(rank);
                assert!(imported.all(|it| it >= own), "{} imports upwards: {line}", file.display());
            }
        }
    }
}
