//! Compiles one plan as a user's build script would, and the others as programs.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use fmlc::compile::pretty;
use fmlc::plan_file::PlanFile;

const PROGRAMS: [&str; 7] = ["agent", "fan_out", "flags", "scripts", "secrets", "ticket", "words"];

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    assert_eq!(fmlc::build_plan("plans/Order-Desk.fml")?, out.join("order_desk.rs"));

    println!("cargo::rerun-if-changed=plans");
    let (mut modules, mut starts) = (String::new(), String::new());
    for name in PROGRAMS {
        let plan = PlanFile::read(Path::new(&format!("plans/{name}.fml")))?;
        let program = plan.compile(true).program.ok_or(format!("{name}.fml does not compile"))?;
        let items = pretty(&program.tokens);
        modules += &format!("mod {name} {{ {items} pub const START: super::Start = main; }}\n");
        starts += &format!("({name:?}, {name}::START),");
    }
    let programs = format!("{modules}const PROGRAMS: &[(&str, Start)] = &[{starts}];");
    Ok(fs::write(out.join("programs.rs"), programs)?)
}
