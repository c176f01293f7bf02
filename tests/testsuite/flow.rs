//! The one-way flow of docs/architecture.md.

use std::fs;
use std::path::Path;

/// These only compute, and read through the fleet's traits.
const PURE: [&str; 4] = ["yaml", "fleet", "resolve", "render"];

#[test]
fn no_module_imports_from_a_later_one_and_the_pure_ones_touch_nothing() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = fs::read_to_string(source.join("lib.rs")).unwrap();
    let modules: Vec<&str> =
        root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(PURE.iter().all(|module| modules.contains(module)));
    for (at, module) in modules.iter().enumerate() {
        let later = modules[at + 1..].iter().map(|later| format!("crate::{later}::"));
        let effects = ["std::fs", "std::process", "std::env", "git2::", "ureq::"].map(str::to_owned);
        let forbidden: Vec<String> =
            later.chain(effects.into_iter().filter(|_| PURE.contains(module))).collect();
        let files =
            walkdir::WalkDir::new(source.join(module)).into_iter().flatten().map(|entry| entry.into_path());
        for path in files.chain([source.join(format!("{module}.rs"))]).filter(|path| path.is_file()) {
            let text = fs::read_to_string(&path).unwrap();
            assert_eq!(forbidden.iter().find(|name| text.contains(*name)), None, "in {}", path.display());
        }
    }
}
