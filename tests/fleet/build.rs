//! Compiles the plans that the workers' tests use as programs.

#[cfg(not(feature = "temporal"))]
fn main() {}

#[cfg(feature = "temporal")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = std::path::PathBuf::from(std::env::var("OUT_DIR")?);
    let (mut modules, mut starts) = (String::new(), String::new());
    for name in [
        "fleet/label",
        "fleet/changed/label",
        "fleet/note",
        "fleet/bill",
        "fleet/read",
        "waiting/pay",
    ] {
        let path = format!("../plans/{name}.fml");
        println!("cargo::rerun-if-changed={path}");
        let plan = fmlc::plan_file::PlanFile::read(path.as_ref())?;
        let program = plan.compile(true).program.ok_or_else(|| format!("{path} has errors"))?;
        let (module, items) = (name.replace('/', "_"), program.tokens);
        modules +=
            &format!("mod {module} {{ {items} pub(super) const MAIN: super::Main = main; }}\n");
        starts += &format!("({name:?}, {module}::MAIN),");
    }
    Ok(std::fs::write(
        out.join("plans.rs"),
        format!("{modules} const ALL: &[(&str, Main)] = &[{starts}];"),
    )?)
}
