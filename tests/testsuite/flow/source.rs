//! This module parses a crate's files into its tree of modules.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Attribute, Item, ItemMod};

use super::paths::Mentions;

/// A `ModulePath` holds the names that lead from the crate's root to a module. The root's is empty.
pub type ModulePath = Vec<String>;

/// A `Crate` holds every module, whatever the target or features that it is compiled for.
#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<ModulePath, Module>,
}

/// A `Module` holds what is written in one module, without the modules inside it.
#[derive(Default)]
pub struct Module {
    /// The attributes, doc comments included, come from both the declaration and the file.
    pub attributes: Vec<Attribute>,
    /// The children are in the order of their declarations.
    pub children: Vec<String>,
    pub is_inline: bool,
    /// This is set in and below a module that is marked `#[cfg(test)]`.
    pub is_test: bool,
    pub mentions: Mentions,
    /// These are the module's tokens as `token_lists` gives them, and the words among them.
    pub token_lists: Vec<Vec<TokenTree>>,
    pub words: BTreeSet<String>,
}

impl Crate {
    /// Parses `files`, which maps paths such as `yaml/mod.rs` to their text. Each must be a module's file.
    pub fn parse(mut files: BTreeMap<String, String>) -> Self {
        let root = take_file(&mut files, &["lib.rs".to_owned()]);
        let mut parsed = Self::default();
        let module = Module { attributes: root.attrs, ..Module::default() };
        parsed.add(Vec::new(), module, &root.items, &mut files);
        assert!(files.is_empty(), "no `mod` declares {:?}", files.keys());
        parsed
    }

    /// Parses a crate that is one file.
    pub fn of(text: &str) -> Self {
        Self::parse(BTreeMap::from([("lib.rs".to_owned(), text.to_owned())]))
    }

    /// Returns the names of the top-level modules, in the order of their declarations.
    pub fn layers(&self) -> &[String] {
        &self.modules[&ModulePath::new()].children
    }

    fn add(
        &mut self,
        path: ModulePath,
        mut module: Module,
        items: &[Item],
        files: &mut BTreeMap<String, String>,
    ) {
        let mut tokens = TokenStream::new();
        for item in items {
            if let Item::Mod(declaration) = item {
                module.children.push(declaration.ident.to_string());
                self.add_child(&path, module.is_test, declaration, files);
            } else {
                module.mentions.visit_item(item);
                item.to_tokens(&mut tokens);
            }
        }
        module.token_lists = token_lists(tokens);
        module.words = module.token_lists.iter().flatten().filter_map(word).collect();
        self.modules.insert(path, module);
    }

    fn add_child(
        &mut self,
        parent: &[String],
        is_in_test: bool,
        declaration: &ItemMod,
        files: &mut BTreeMap<String, String>,
    ) {
        let path = [parent, &[declaration.ident.to_string()]].concat();
        assert!(!self.modules.contains_key(&path), "{} is declared twice", shown(&path));
        let mut module = Module { attributes: declaration.attrs.clone(), ..Module::default() };
        module.is_test = is_in_test || module.arguments_of("cfg") == ["test"];
        if let Some((_, items)) = &declaration.content {
            module.is_inline = true;
            self.add(path, module, items, files);
        } else {
            let stem = path.join("/");
            let file = take_file(files, &[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
            module.attributes.extend(file.attrs);
            self.add(path, module, &file.items, files);
        }
    }
}

impl Module {
    /// Returns the words in the module's attributes of this name, such as `test` for `#[cfg(test)]`.
    pub fn arguments_of(&self, name: &str) -> Vec<String> {
        let named = self.attributes.iter().filter(|attribute| attribute.path().is_ident(name));
        named.flat_map(|attribute| words(attribute.meta.to_token_stream()).split_off(1)).collect()
    }
}

fn take_file(files: &mut BTreeMap<String, String>, names: &[String]) -> syn::File {
    let text = names.iter().find_map(|name| files.remove(name));
    let text = text.unwrap_or_else(|| panic!("none of {names:?} exists"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{names:?}: {error}"))
}

/// Returns a module's path as Rust writes it.
pub fn shown(path: &[String]) -> String {
    [&["crate".to_owned()], path].concat().join("::")
}

/// Returns the tokens outside any brackets as one list, and then those within each pair, at every depth.
pub fn token_lists(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let mut lists = Vec::new();
    let mut pending = vec![tokens];
    while let Some(tokens) = pending.pop() {
        let list = Vec::from_iter(tokens);
        for token in list.iter().rev() {
            if let TokenTree::Group(group) = token {
                pending.push(group.stream());
            }
        }
        lists.push(list);
    }
    lists
}

/// Returns every identifier and keyword. Comments and strings have none.
pub fn words(tokens: TokenStream) -> Vec<String> {
    token_lists(tokens).iter().flatten().filter_map(word).collect()
}

/// Returns the token's text, if it is an identifier or a keyword.
pub fn word(token: &TokenTree) -> Option<String> {
    match token {
        TokenTree::Ident(ident) => Some(syn::ext::IdentExt::unraw(ident).to_string()),
        _ => None,
    }
}

/// Returns the tokens that follow `marks`, if `tokens` starts with that punctuation.
pub fn after_marks<'a>(tokens: &'a [TokenTree], marks: &str) -> Option<&'a [TokenTree]> {
    let (first, rest) = tokens.split_at_checked(marks.len())?;
    let is_mark = |(token, mark): (&TokenTree, char)| matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark);
    first.iter().zip(marks.chars()).all(is_mark).then_some(rest)
}

#[test]
#[should_panic = "no `mod` declares"]
fn a_file_outside_the_tree_is_refused() {
    Crate::parse(["lib.rs", "stray.rs"].map(|name| (name.to_owned(), String::new())).into());
}
