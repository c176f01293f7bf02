//! This module checks that effects, and a few names, stay in the modules that they belong to.
//!
//! Clippy finds the effects that only types reveal, such as `path.exists()`. It cannot ban a whole crate or
//! see the code of other platforms, and one lint cannot have two lists with different scopes.

use super::imports::{self, Target};
use super::source::{Crate, shown};

/// This module and those that are declared before it only compute.
const LAST_PURE_MODULE: &str = "report";

/// These lints read their lists from clippy.toml.
const LINTS: [&str; 3] = ["disallowed_macros", "disallowed_methods", "disallowed_types"];

const EFFECTFUL_PATHS: &[&str] = &[
    "std::env",
    "std::fs",
    "std::net::TcpListener",
    "std::net::TcpStream",
    "std::net::ToSocketAddrs",
    "std::net::UdpSocket",
    "std::os",
    "std::process",
    "dunce",
    "git2",
    "libgit2_sys",
    "tempfile",
    "tracing_subscriber",
    "ureq",
    "walkdir",
];

/// A `Confined` name may appear only in some top-level modules, and in tests.
struct Confined {
    /// The rule covers every identifier that starts with one of these.
    prefixes: &'static [&'static str],
    modules: &'static [&'static str],
    remedy: &'static str,
}

const CONFINED: [Confined; 2] = [
    Confined {
        prefixes: &[
            "encoding_rs",
            "from_utf8",
            "from_utf16",
            "decode_utf16",
            "utf8_chunks",
            "read_to_string",
        ],
        modules: &["text", "properties"],
        remedy: "turn bytes into text with a function of `crate::text`",
    },
    Confined {
        prefixes: &["code_name"],
        modules: &["diagnostic", "report", "properties"],
        remedy: "branch on a `Cause` or a typed outcome, since a code is only for printing",
    },
];

pub fn effects_in_pure_modules(library: &Crate) -> Vec<String> {
    let last = library.layers().iter().position(|layer| layer == LAST_PURE_MODULE).unwrap();
    let pure = &library.layers()[..=last];
    let mut faults = Vec::new();
    for layer in pure {
        let forbidden = library.modules[std::slice::from_ref(layer)].arguments_of("forbid");
        for lint in LINTS {
            if !forbidden.iter().any(|name| name == lint) {
                faults.push(format!("`{layer}` is pure, so src/lib.rs must forbid `clippy::{lint}` in it"));
            }
        }
    }
    for import in imports::all(library) {
        if let Target::Outside(path) = &import.target
            && import.from.first().is_some_and(|layer| pure.contains(layer))
            && is_effectful(path)
        {
            faults.push(format!("{}, but is pure: take the data as an argument", import.describe()));
        }
    }
    faults
}

fn is_effectful(path: &[String]) -> bool {
    (1..=path.len()).any(|length| EFFECTFUL_PATHS.contains(&path[..length].join("::").as_str()))
}

pub fn escaped_names(library: &Crate) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in library.modules.iter().filter(|(_, module)| !module.is_test) {
        for rule in &CONFINED {
            if path.first().is_some_and(|layer| rule.modules.contains(&layer.as_str())) {
                continue;
            }
            for word in
                module.words.iter().filter(|word| rule.prefixes.iter().any(|prefix| word.starts_with(prefix)))
            {
                faults.push(format!("{} uses `{word}`: {}", shown(path), rule.remedy));
            }
        }
    }
    faults
}

#[test]
fn an_effect_is_found_in_a_pure_module_only() {
    let forbid = "#[forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]";
    for code in [
        "use std::{fs as files};",
        "use std as standard; fn f() { standard::env::args(); }",
        "fn f() { vec![::std::process::id()]; }",
        "fn f(_: git2::Oid) {}",
    ] {
        let source = format!("{forbid} mod report {{ {code} }} mod git {{ {code} }}");
        assert_eq!(effects_in_pure_modules(&Crate::of(&source)).len(), 1, "{code}");
    }
}

#[test]
fn a_pure_module_must_forbid_the_lints() {
    let source = "#[forbid(clippy::disallowed_macros, clippy::disallowed_types)] mod report {}";
    assert_eq!(effects_in_pure_modules(&Crate::of(source)).len(), 1);
}

#[test]
fn a_confined_name_is_found_outside_its_modules_and_tests() {
    for (home, code) in [
        ("text", "fn f() { String::from_utf8_lossy(bytes); }"),
        ("text", "use std::str::{from_utf8 as decode};"),
        ("text", "fn f() { assert!(file.read_to_string(&mut text).is_ok()); }"),
        ("report", "fn f() { problem.code_name() == \"io\"; }"),
    ] {
        let source =
            format!("mod {home} {{ {code} }} mod git {{ {code} #[cfg(test)] mod tests {{ {code} }} }}");
        assert_eq!(escaped_names(&Crate::of(&source)).len(), 1, "{code}");
    }
}
