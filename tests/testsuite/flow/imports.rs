//! This module follows written paths, through renames and re-exports, to the modules that they reach.

use std::collections::BTreeSet;

use super::source::{Crate, ModulePath, shown};

/// A `Target` is something that a path leads to or through.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Module(ModulePath),
    /// The target is an item that this module declares or re-exports.
    ItemOf(ModulePath),
    /// The path starts with a name that is no module or import, such as another crate's.
    Outside(Vec<String>),
}

/// An `Import` is one mention of a target.
pub struct Import<'a> {
    pub from: &'a [String],
    pub written: &'a [String],
    pub target: Target,
}

impl Import<'_> {
    /// Returns the module of this crate that the import reaches.
    pub fn reached(&self) -> Option<&[String]> {
        match &self.target {
            Target::Module(path) | Target::ItemOf(path) => Some(path),
            Target::Outside(_) => None,
        }
    }

    pub fn describe(&self) -> String {
        format!("{} uses `{}`", shown(self.from), self.written.join("::"))
    }
}

pub fn all(library: &Crate) -> Vec<Import<'_>> {
    let mut imports = Vec::new();
    for (from, module) in &library.modules {
        for written in &module.mentions.paths {
            for target in Resolver::new(library).resolve(from, written) {
                imports.push(Import { from, written, target });
            }
        }
    }
    imports
}

/// Lists the constructs behind which an import would go unseen. Refusing them keeps the resolver small.
pub fn obscured(library: &Crate) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in &library.modules {
        let mut obstacles = module.mentions.obstacles.clone();
        if module.attributes.iter().any(|attribute| attribute.path().is_ident("path")) {
            obstacles.push("`#[path]`");
        }
        let exports_macros = module.attributes.iter().any(|attribute| attribute.path().is_ident("macro_use"))
            || module.words.contains("macro_export");
        if exports_macros {
            obstacles.push("a macro that is shared without `use`");
        }
        for glob in &module.mentions.globs {
            // A module's own tests get nothing this way that it has not imported itself.
            let is_of_tested_module = module.is_test && path.len() > 1 && glob == &["super"];
            let targets = Resolver::new(library).resolve(path, glob);
            if !is_of_tested_module && targets.iter().any(|target| matches!(target, Target::Module(_))) {
                obstacles.push("a `*` import from this crate");
            }
        }
        for obstacle in obstacles {
            faults.push(format!("{} has {obstacle}, which hides what is imported", shown(path)));
        }
    }
    faults
}

struct Resolver<'a> {
    library: &'a Crate,
    /// These bindings are being followed. `use pretty::pretty` would otherwise lead back to itself.
    trail: Vec<(ModulePath, String)>,
}

impl<'a> Resolver<'a> {
    fn new(library: &'a Crate) -> Self {
        Self { library, trail: Vec::new() }
    }

    /// Returns several targets if the path passes a re-export, or if a module and a function share a name.
    fn resolve(&mut self, from: &[String], written: &[String]) -> BTreeSet<Target> {
        let Some((first, rest)) = written.split_first() else { return BTreeSet::new() };
        let mut targets = self.look_up(from, first);
        if targets.is_empty() {
            targets.insert(Target::Outside(vec![first.clone()]));
        }
        for segment in rest {
            targets = targets.into_iter().flat_map(|target| self.step(target, segment)).collect();
        }
        targets
    }

    fn step(&mut self, target: Target, segment: &str) -> BTreeSet<Target> {
        match target {
            Target::Module(module) => {
                let found = self.look_up(&module, segment);
                if found.is_empty() { BTreeSet::from([Target::ItemOf(module)]) } else { found }
            }
            Target::ItemOf(_) => BTreeSet::from([target]),
            Target::Outside(mut path) => {
                path.push(segment.to_owned());
                BTreeSet::from([Target::Outside(path)])
            }
        }
    }

    /// Returns what `name` stands for in a module, if it is a keyword, a child or an import.
    fn look_up(&mut self, path: &[String], name: &str) -> BTreeSet<Target> {
        let module = &self.library.modules[path];
        let named_module = match name {
            "crate" => Some(Vec::new()),
            "self" => Some(path.to_vec()),
            "super" => path.split_last().map(|(_, parent)| parent.to_vec()),
            _ if module.children.iter().any(|child| child == name) => {
                Some([path, &[name.to_owned()]].concat())
            }
            _ => None,
        };
        let mut targets = BTreeSet::from_iter(named_module.map(Target::Module));
        let binding = (path.to_vec(), name.to_owned());
        if self.trail.contains(&binding) {
            return targets;
        }
        self.trail.push(binding);
        for (_, written) in module.mentions.bindings.iter().filter(|(bound, _)| bound == name) {
            targets.insert(Target::ItemOf(path.to_vec()));
            targets.extend(self.resolve(path, written));
        }
        self.trail.pop();
        targets
    }
}

#[test]
fn what_would_hide_an_import_is_refused() {
    for source in [
        "mod a { use crate::*; }",
        "mod a { use crate as root; use root::*; }",
        "mod a { pub use b::*; mod b {} }",
        "mod a { extern crate self as root; }",
        "mod a { include!(\"b.txt\"); }",
        "mod a { wrap! { include!(\"b.txt\"); } }",
        "mod a { fn f() { mod b {} } }",
        "mod a { wrap! { mod b {} } }",
        "mod a { macro_rules! call { ($m:ident) => { $crate::$m::f() } } }",
        "mod a { macro_rules! bring { ($m:ident) => { use crate::{$m}; } } }",
        "mod a { #[macro_export] macro_rules! m { () => {} } }",
        "#[macro_use] mod a {}",
        "#[path = \"b\"] mod a {}",
    ] {
        assert_eq!(obscured(&Crate::of(source)).len(), 1, "{source}");
    }
}

#[test]
fn globs_of_enums_other_crates_and_the_tested_module_are_accepted() {
    let source =
        "mod a { use rayon::prelude::*; use self::Kind::*; #[cfg(test)] mod tests { use super::*; } }";
    super::assert_none(&obscured(&Crate::of(source)));
}
