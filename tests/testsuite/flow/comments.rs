//! This module checks that modules and public types have a doc comment that is shaped like a sentence.
//!
//! It works on tokens, so that it sees the types that macros declare. Whether the words make sense is
//! left to the reader.

use proc_macro2::{Delimiter, TokenTree};
use syn::{Expr, ExprLit, Lit, Meta};

use super::source::{Crate, after_marks, shown, word, words};

pub fn undocumented(library: &Crate) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in &library.modules {
        let comment: Vec<String> =
            module.attributes.iter().filter_map(|found| doc_line(&found.meta)).collect();
        let is_unit_tests = module.is_test && module.is_inline;
        if !is_unit_tests && !opens_with_sentence(&comment) {
            faults.push(format!("{} needs a doc comment that opens with a sentence", shown(path)));
        }
        let types: Vec<PublicType> = module.token_lists.iter().flat_map(|list| public_types(list)).collect();
        for found in &types {
            if let Some(need) = found.need(&types) {
                faults.push(format!("{}::{} needs {need}", shown(path), found.name));
            }
        }
    }
    faults
}

/// A `PublicType` is a struct, enum, union, trait or type alias with any kind of `pub`.
struct PublicType {
    name: String,
    role: Role,
    comment: Vec<String>,
}

#[derive(PartialEq)]
enum Role {
    Declaration,
    /// The type derives a trait of clap, which prints the comment as help. Help has no full stop.
    Command,
    /// A macro matches `pub struct $name:ident`, so each of its calls spells out a declaration.
    MacroPattern,
    /// A macro writes `pub struct $name`.
    MacroOutput,
}

impl PublicType {
    /// Returns what the type lacks, given all the types of its module.
    fn need(&self, all: &[PublicType]) -> Option<&'static str> {
        let count = |role| all.iter().filter(|other| other.name == self.name && other.role == role).count();
        match self.role {
            Role::Declaration if !opens_with_sentence(&self.comment) => {
                Some("a doc comment that opens with a sentence")
            }
            Role::Command if !self.comment.concat().starts_with(char::is_uppercase) => {
                Some("a doc comment that starts with a capital")
            }
            Role::MacroOutput if count(Role::MacroOutput) > count(Role::MacroPattern) => {
                Some("its macro's calls to spell out `pub struct Name`, so that their comments are checked")
            }
            _ => None,
        }
    }
}

fn public_types(tokens: &[TokenTree]) -> Vec<PublicType> {
    (0..tokens.len()).filter_map(|at| public_type(&tokens[..at], &tokens[at..])).collect()
}

/// Reads the type whose declaration starts `tokens`, if there is one.
fn public_type(before: &[TokenTree], tokens: &[TokenTree]) -> Option<PublicType> {
    if word(&tokens[0])? != "pub" {
        return None;
    }
    let is_qualifier = |token: &TokenTree| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Parenthesis,
        _ => word(token).is_some_and(|word| word == "unsafe"),
    };
    let qualifiers = tokens[1..].iter().take_while(|token| is_qualifier(token)).count();
    let (keyword, rest) = tokens[1 + qualifiers..].split_first()?;
    if !["struct", "enum", "union", "trait", "type"].contains(&word(keyword)?.as_str()) {
        return None;
    }
    let attributes = attributes_at_end(before);
    let comment = attributes.iter().filter_map(doc_line).collect();
    let Some(variable) = after_marks(rest, "$") else {
        let role = if attributes.iter().any(derives_from_clap) { Role::Command } else { Role::Declaration };
        return Some(PublicType { name: word(rest.first()?)?, role, comment });
    };
    let (name, rest) = variable.split_first()?;
    let is_pattern =
        after_marks(rest, ":").and_then(|kind| word(kind.first()?)).is_some_and(|kind| kind == "ident");
    let role = if is_pattern { Role::MacroPattern } else { Role::MacroOutput };
    Some(PublicType { name: format!("${name}"), role, comment })
}

/// Returns the attributes that end `tokens`. Each line of a doc comment is one.
fn attributes_at_end(tokens: &[TokenTree]) -> Vec<Meta> {
    let mut attributes = Vec::new();
    for pair in tokens.rchunks(2) {
        let Some([TokenTree::Group(attribute)]) = after_marks(pair, "#") else { break };
        if let Ok(meta) = syn::parse2(attribute.stream()) {
            attributes.push(meta);
        }
    }
    attributes.reverse();
    attributes
}

fn derives_from_clap(meta: &Meta) -> bool {
    let Meta::List(list) = meta else { return false };
    list.path.is_ident("derive") && words(list.tokens.clone()).iter().any(|word| word == "clap")
}

fn doc_line(meta: &Meta) -> Option<String> {
    let pair = meta.require_name_value().ok().filter(|pair| pair.path.is_ident("doc"))?;
    let Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) = &pair.value else { return None };
    Some(text.value().trim().to_owned())
}

/// Returns whether the first paragraph starts with a capital or a backtick, and has a full stop outside code.
fn opens_with_sentence(comment: &[String]) -> bool {
    let lines: Vec<&str> = comment.iter().map(String::as_str).take_while(|line| !line.is_empty()).collect();
    let paragraph = lines.join(" ") + " ";
    let mut prose = paragraph.split('`').step_by(2);
    paragraph.starts_with(|first: char| first.is_uppercase() || first == '`')
        && prose.any(|part| part.contains(". "))
}

#[test]
fn a_missing_or_malformed_comment_is_found() {
    for code in [
        "mod a {}",
        "mod a { //! lower case.\n }",
        "pub struct S;",
        "pub(crate) enum E {}",
        "pub(in crate::a) unsafe trait T {}",
        "pub type Alias = u8;",
        "#[derive(clap::Args)] pub struct Arguments;",
        "/// This has no full stop\n pub struct S;",
        "/// This has `a. b` and v1.2 only\n pub struct S;",
        "/// This is a heading\n///\n/// This is a sentence.\n pub struct S;",
        "// This is no doc comment.\n pub struct S;",
        "/// This belongs to another.\n struct Other; pub struct S;",
        "record! { pub struct S { /// This is a field.\n field: u8 } }",
        "macro_rules! m { () => { pub struct S; } }",
        "macro_rules! m { ($name:ident) => { pub struct $name; } }",
    ] {
        assert_eq!(undocumented(&Crate::of(&format!("//! This is a crate.\n{code}"))).len(), 1, "{code}");
    }
}

#[test]
fn sentences_private_types_and_unit_tests_are_accepted() {
    let source = "
        //! This is a crate.
        /// `S` runs over
        /// two lines. More follows
        #[derive(Clone)]
        pub struct S(pub (u8, u8));
        /// Print the help
        #[derive(clap::Args)]
        pub struct Arguments;
        struct Private;
        macro_rules! m { ($(#[$meta:meta])* pub struct $name:ident) => { $(#[$meta])* pub struct $name; } }
        m! { /// A macro declares this.
             pub struct Declared }
        #[cfg(test)] mod tests {}
    ";
    super::assert_none(&undocumented(&Crate::of(source)));
}
