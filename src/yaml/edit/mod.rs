//! This module changes one value of a file, and no other byte.
//!
//! Each edit proposes splices, and takes the first whose result parses to the intended tree. So an
//! edit that would also change an alias, or that meets a layout it does not foresee, is refused.

mod draft;
mod splice;
#[cfg(test)]
mod tests;

use draft::Draft;
use splice::Splice;

use super::{Input, Node, inline, parse};
use crate::diagnostic::{Code, Diagnostic, Result, Span};

/// Sets the text at `path`, adding the maps that lead to it.
pub fn set<'a>(file: impl Into<Input<'a>>, path: &[&str], text: &str) -> Result<String> {
    let file = file.into();
    let root = parse(file)?;
    if root.written_at(path) == Some(text) {
        return Ok(file.text().to_owned());
    }
    let mut intended = root.clone();
    intended.set_path(path, text);
    let is_right = |mut edited: Node| {
        let has_text = edited.written_at(path) == Some(text);
        edited.set_path(path, text);
        has_text && edited == intended
    };
    let proposals = splice::to_set(Draft(file.text()), &root, path, text);
    first_right(file, proposals, is_right)
        .ok_or_else(|| refusal(file, &root, path, &format!("set `{}` to {text}", path.join(" > "))))
}

/// Works as `set` does, for a value whose type counts. A list or map is written on one line.
pub fn set_node<'a>(file: impl Into<Input<'a>>, path: &[&str], value: &Node) -> Result<String> {
    let file = file.into();
    let root = parse(file)?;
    let mut intended = root.clone();
    intended.set_path(path, value.clone());
    // Text keeps the style of its quotes, and anything else needs an entry to replace.
    let mut drafts = Vec::new();
    if root.get_path(path).is_none_or(|present| present.as_scalar().is_some()) {
        for splices in splice::to_set(Draft(file.text()), &root, path, value.as_string().unwrap_or("_")) {
            drafts.push(splice::apply(file.text(), splices));
        }
    }
    drafts.push(file.text().to_owned());
    for text in drafts {
        let Ok(tree) = parse(file.draft(&text)) else { continue };
        if tree == intended {
            return Ok(text);
        }
        let proposals = splice::to_replace(Draft(&text), &tree, path, value);
        if let Some(edited) = first_right(file.draft(&text), proposals, |edited| edited == intended) {
            return Ok(edited);
        }
    }
    Err(refusal(file, &root, path, &format!("set `{}` to {}", path.join(" > "), inline(value))))
}

/// Removes the value at `path`, and its map too if nothing else is in that.
pub fn remove<'a>(file: impl Into<Input<'a>>, path: &[&str]) -> Result<String> {
    let file = file.into();
    let root = parse(file)?;
    let mut intended = root.clone();
    if intended.remove_path(path).is_none() {
        return Ok(file.text().to_owned());
    }
    let parents = &path[..path.len() - 1];
    let takes_parent =
        !parents.is_empty() && intended.get_path(parents).is_some_and(|parent| parent.entries().is_empty());
    if takes_parent {
        intended.remove_path(parents);
    }
    let proposals = splice::to_remove(Draft(file.text()), &root, path, takes_parent);
    let is_right = |edited: Node| edited == intended || edited.is_blank() && intended.entries().is_empty();
    first_right(file, proposals, is_right)
        .ok_or_else(|| refusal(file, &root, path, &format!("remove `{}`", path.join(" > "))))
}

fn first_right(
    file: Input<'_>,
    proposals: Vec<Vec<Splice>>,
    is_right: impl Fn(Node) -> bool,
) -> Option<String> {
    let mut results = proposals.into_iter().map(|splices| splice::apply(file.text(), splices));
    results.find(|text| parse(file.draft(text)).is_ok_and(&is_right))
}

fn refusal(file: Input<'_>, root: &Node, path: &[&str], change: &str) -> Diagnostic {
    let entry = |length: usize| root.get_path(&path[..length - 1])?.as_map()?.entry(path[length - 1]);
    let nearest: Option<Span> = (1..=path.len()).rev().find_map(|length| Some(entry(length)?.key_span));
    Diagnostic::new(
        Code::UnsafeEdit,
        "this cannot be edited without changing something else, such as an alias of it",
    )
    .at(file.quotable(nearest.unwrap_or(root.span)))
    .help(format!("{change} by hand, and run the command again"))
}
