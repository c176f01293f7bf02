//! These tests hold the source to the rules of docs/development/architecture.md, by parsing it.
//!
//! Each rule has a file, which also tries the rule on small sources that break it.

mod comments;
mod confinement;
mod imports;
mod layers;
mod paths;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use source::Crate;

/// Parses the library, and checks that its modules take in every file under `src`.
fn library() -> Crate {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&folder) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/");
        if name.ends_with(".rs") && name != "main.rs" {
            files.insert(name, fs::read_to_string(&path).unwrap());
        }
    }
    Crate::parse(files)
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

/// The rules share one test, since parsing takes seconds and its result cannot cross threads.
#[test]
fn the_library_keeps_every_rule() {
    let library = library();
    let rules = [
        layers::imports_from_later_modules,
        layers::circles,
        imports::obscured,
        confinement::effects_in_pure_modules,
        confinement::escaped_names,
        comments::undocumented,
    ];
    assert_none(&rules.map(|faults_of| faults_of(&library)).concat());
}
