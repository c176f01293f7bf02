//! This module collects the paths that a module's code mentions, as they are written.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::{Attribute, ItemExternCrate, ItemMod, ItemUse, LitStr, Macro, UseTree};

use super::source::{after_marks, token_lists, word};

/// A `WrittenPath` holds the segments of a path such as `super::Node`.
pub type WrittenPath = Vec<String>;

/// `Mentions` are the paths in one module. A `use` inside a function counts for the whole module.
#[derive(Default)]
pub struct Mentions {
    pub paths: BTreeSet<WrittenPath>,
    /// These are the names that `use` brings in, each with what it stands for.
    pub bindings: Vec<(String, WrittenPath)>,
    /// These are the paths before a `::*`.
    pub globs: Vec<WrittenPath>,
    /// These describe the constructs that could hide a path.
    pub obstacles: Vec<&'static str>,
}

impl Mentions {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let extended = |ident: &Ident| {
            let mut path = prefix.to_vec();
            if ident != "self" || prefix.is_empty() {
                path.push(ident.unraw().to_string());
            }
            path
        };
        match tree {
            UseTree::Path(step) => self.add_use(&extended(&step.ident), &step.tree),
            UseTree::Name(leaf) => {
                let path = extended(&leaf.ident);
                self.bind(path[path.len() - 1].clone(), path);
            }
            UseTree::Rename(leaf) => self.bind(leaf.rename.unraw().to_string(), extended(&leaf.ident)),
            UseTree::Glob(_) => {
                self.paths.insert(prefix.to_vec());
                self.globs.push(prefix.to_vec());
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree);
                }
            }
        }
    }

    fn bind(&mut self, name: String, path: WrittenPath) {
        self.paths.insert(path.clone());
        self.bindings.push((name, path));
    }

    /// Records a path in code. A lone name is either local or comes from a `use`, which is recorded itself.
    fn add_path(&mut self, path: WrittenPath) {
        if path.len() > 1 {
            self.paths.insert(path);
        }
    }

    /// Records the path or `use` that starts `tokens`, which are in a macro, and returns the tokens after it.
    fn scan<'a>(&mut self, tokens: &'a [TokenTree]) -> &'a [TokenTree] {
        let mut rest = &tokens[1..];
        let Some(first) = word(&tokens[0]) else { return rest };
        if first == "use" {
            self.scan_use(tokens);
        } else if first == "mod" {
            self.obstacles.push("a module inside a macro");
        } else if first == "include" && after_marks(rest, "!").is_some() {
            self.obstacles.push("`include!`");
        }
        let mut path = vec![first];
        while let Some(next) = after_marks(rest, "::") {
            if after_marks(next, "$").is_some() && ["crate", "super"].contains(&path[0].as_str()) {
                self.obstacles.push("a path that a macro's argument completes");
            }
            let Some(segment) = next.first().and_then(word) else { break };
            path.push(segment);
            rest = &next[1..];
        }
        self.add_path(path);
        rest
    }

    fn scan_use(&mut self, tokens: &[TokenTree]) {
        let Some(end) = (0..tokens.len()).find(|&at| after_marks(&tokens[at..], ";").is_some()) else {
            return;
        };
        let statement = TokenStream::from_iter(tokens[..=end].iter().cloned()).to_string();
        match syn::parse_str::<ItemUse>(&statement.replace("$ crate", "crate").replace("$crate", "crate")) {
            Ok(item) => self.add_use(&[], &item.tree),
            Err(_) => self.obstacles.push("a `use` that a macro's argument completes"),
        }
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add_path(path.segments.iter().map(|segment| segment.ident.unraw().to_string()).collect());
        visit::visit_path(self, path);
    }

    /// Walks what `syn` leaves unparsed: the insides of macros and attributes.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        for list in token_lists(tokens.clone()) {
            let mut rest = list.as_slice();
            while !rest.is_empty() {
                rest = self.scan(rest);
            }
        }
    }

    /// Also reads the paths that serde and schemars take as strings, as in `#[serde(with = "crate::a")]`.
    fn visit_attribute(&mut self, attribute: &Attribute) {
        visit::visit_attribute(self, attribute);
        let Ok(list) = attribute.meta.require_list() else { return };
        for token in token_lists(list.tokens.clone()).into_iter().flatten() {
            if let Ok(path) = syn::parse2::<LitStr>(token.into()).and_then(|text| text.parse::<syn::Path>()) {
                self.visit_path(&path);
            }
        }
    }

    fn visit_macro(&mut self, call: &Macro) {
        if call.path.segments.last().is_some_and(|segment| segment.ident == "include") {
            self.obstacles.push("`include!`");
        }
        visit::visit_macro(self, call);
    }

    fn visit_item_mod(&mut self, _: &ItemMod) {
        self.obstacles.push("a module inside a function");
    }

    fn visit_item_extern_crate(&mut self, _: &ItemExternCrate) {
        self.obstacles.push("`extern crate`");
    }
}
