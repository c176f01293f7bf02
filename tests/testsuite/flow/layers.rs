//! This module checks that imports run one way, both between the top-level modules and inside them.

use std::collections::{BTreeMap, BTreeSet};

use super::imports;
use super::source::{Crate, shown};

pub fn imports_from_later_modules(library: &Crate) -> Vec<String> {
    let rank = |path: &[String]| library.layers().iter().position(|layer| Some(layer) == path.first());
    let mut faults = BTreeSet::new();
    for import in imports::all(library) {
        if let Some(own) = rank(import.from)
            && let Some(reached) = import.reached().and_then(rank)
            && reached > own
        {
            let later = &library.layers()[reached];
            faults.insert(format!("{}, but src/lib.rs declares `{later}` later", import.describe()));
        }
    }
    faults.into_iter().collect()
}

/// A `SiblingGraph` maps a module to the siblings that it imports from, each with one such import.
type SiblingGraph = BTreeMap<Vec<String>, BTreeMap<Vec<String>, String>>;

/// Lists the imports that are part of a circle. A module's imports include those of the modules inside it.
pub fn circles(library: &Crate) -> Vec<String> {
    let graph = sibling_graph(library);
    let mut faults = Vec::new();
    for (module, siblings) in &graph {
        for (sibling, example) in siblings {
            if leads_to(&graph, sibling, module) {
                faults.push(format!("{example}, and {} leads back to {}", shown(sibling), shown(module)));
            }
        }
    }
    faults
}

fn sibling_graph(library: &Crate) -> SiblingGraph {
    let mut graph = SiblingGraph::new();
    for import in imports::all(library) {
        let Some(reached) = import.reached() else { continue };
        // The paths never part if one module holds the other.
        let Some(fork) = import.from.iter().zip(reached).position(|(own, other)| own != other) else {
            continue;
        };
        let siblings = graph.entry(import.from[..=fork].to_vec()).or_default();
        siblings.entry(reached[..=fork].to_vec()).or_insert_with(|| import.describe());
    }
    graph
}

fn leads_to(graph: &SiblingGraph, start: &[String], goal: &[String]) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(module) = pending.pop() {
        if seen.insert(module)
            && let Some(siblings) = graph.get(module)
        {
            pending.extend(siblings.keys().map(Vec::as_slice));
        }
    }
    seen.contains(goal)
}

#[test]
fn an_import_from_a_later_module_is_found_however_it_is_written() {
    for code in [
        "use crate::late::Thing;",
        "use crate::late;",
        "use crate::r#late::Thing;",
        "use crate::{late::{self as other}};",
        "use super::late::Thing as Other;",
        "use self::super::late::Thing;",
        "mod inner { use super::super::late::Thing; }",
        "use crate as root; fn f() { root::late::run() }",
        "use crate::{self as root}; mod inner { use super::root::late; }",
        "fn f() { crate::run() }",
        "fn f() { crate::renamed::run() }",
        "fn f() { use crate::{run as go}; }",
        "use crate::late::Early;",
        "fn f(_: Vec<<u8 as crate::late::Trait>::Output>) {}",
        "fn f() { crate::late::shout!() }",
        "fn f() { format!(\"{}\", [crate :: late :: NAME]); }",
        "wrap! { use crate::{late::Thing}; }",
        "macro_rules! m { () => { $crate::late::run() } }",
        "macro_rules! m { () => { use $crate::{late}; } }",
        "#[derive(crate::late::Derive)] struct S;",
        "struct S { #[serde(with = \"crate::late\")] field: u8 }",
        "#[cfg(windows)] use crate::late::Thing;",
    ] {
        let source = format!(
            "mod early {{ {code} }} mod late {{ pub use crate::early::Early; }} pub use late::run; use late as renamed;"
        );
        assert_eq!(imports_from_later_modules(&Crate::of(&source)).len(), 1, "{code}");
    }
}

#[test]
fn comments_strings_and_namesakes_are_no_imports() {
    let source = r#"
        mod early {
            /// See `crate::late::run`.
            fn f(late: u8) { late::run("crate::late::run"); }
            mod late { use super::f; }
        }
        mod late { use crate::early::f; }
    "#;
    super::assert_none(&imports_from_later_modules(&Crate::of(source)));
}

#[test]
fn a_circle_is_found_at_any_depth() {
    for (siblings, length) in [
        ("mod a { use super::b::B; } mod b { use super::a::A; }", 2),
        (
            "mod a { use super::b; } mod b { use super::c; } mod c { use super::a; } mod d { use super::a; }",
            3,
        ),
        ("mod a { mod deep { use crate::top::inner::b::B; } } mod b { fn f() { super::a::g() } }", 2),
        ("pub use a::A; use b::B as Other; mod a { use super::Other; } mod b { use super::A; }", 2),
        ("pub use a::a; mod a { use super::Shared; } mod b { use super::{Shared, a}; }", 0),
    ] {
        let source = format!("mod top {{ mod inner {{ {siblings} }} }}");
        assert_eq!(circles(&Crate::of(&source)).len(), length, "{siblings}");
    }
}
