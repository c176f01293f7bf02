//! Changes one value of a file, and no other byte.
//!
//! Each edit proposes splices, and takes the first whose result parses to the intended tree. So an
//! edit that would also change an alias, or that meets a layout it does not foresee, is refused.

mod splice;
#[cfg(test)]
mod tests;

use splice::Splice;

use super::{Node, parse};
use crate::diagnostic::{Code, Diagnostic, Result, Source, Span};

/// Sets the text at `path`, adding the maps that lead to it.
pub fn set(source: &'static Source, path: &[&str], text: &str) -> Result<String> {
    let root = parse(source)?;
    if root.written_at(path) == Some(text) {
        return Ok(source.text.clone());
    }
    let mut intended = root.clone();
    intended.set_path(path, text);
    let is_right = |mut edited: Node| {
        let has_text = edited.written_at(path) == Some(text);
        edited.set_path(path, text);
        has_text && edited == intended
    };
    let splices = splice::to_set(source, &root, path, text);
    first_right(source, splices, is_right)
        .ok_or_else(|| refusal(&root, path, &format!("set `{}` to {text}", path.join(" > "))))
}

/// As `set`, for a value whose type counts. A list or map is written on one line.
pub fn set_node(source: &'static Source, path: &[&str], value: &Node) -> Result<String> {
    let root = parse(source)?;
    let mut intended = root.clone();
    intended.set_path(path, value.clone());
    let is_right = |edited: Node| edited == intended;
    // Text keeps the style of its quotes, and anything else needs an entry to replace.
    let is_collection = root.get_path(path).is_some_and(|present| present.as_scalar().is_none());
    let text = value.as_string().unwrap_or("_");
    let mut drafts: Vec<String> = match is_collection {
        true => Vec::new(),
        false => {
            let proposals = splice::to_set(source, &root, path, text).into_iter();
            proposals.map(|splices| splice::apply(&source.text, splices)).collect()
        }
    };
    drafts.push(source.text.clone());
    let finish = |draft: String| {
        let draft = Source::keep(&source.path, draft);
        let tree = parse(draft).ok()?;
        first_right(
            draft,
            [vec![Vec::new()], splice::to_replace(&tree, path, value)].into_iter().flatten(),
            is_right,
        )
    };
    let change = format!("set `{}` to {}", path.join(" > "), super::inline(value));
    drafts.into_iter().find_map(finish).ok_or_else(|| refusal(&root, path, &change))
}

/// Removes the value at `path`, and its map too if nothing else is in that.
pub fn remove(source: &'static Source, path: &[&str]) -> Result<String> {
    let root = parse(source)?;
    let mut intended = root.clone();
    let Some(parents) = intended.remove_path(path).map(|_| &path[..path.len() - 1]) else {
        return Ok(source.text.clone());
    };
    let takes_parent =
        !parents.is_empty() && intended.get_path(parents).is_some_and(|parent| parent.entries().is_empty());
    if takes_parent {
        intended.remove_path(parents);
    }
    let splices = splice::to_remove(source, &root, path, takes_parent);
    let is_right = |edited: Node| edited == intended || edited.is_blank() && intended.entries().is_empty();
    first_right(source, splices, is_right)
        .ok_or_else(|| refusal(&root, path, &format!("remove `{}`", path.join(" > "))))
}

fn first_right(
    source: &Source,
    proposals: impl IntoIterator<Item = Vec<Splice>>,
    is_right: impl Fn(Node) -> bool,
) -> Option<String> {
    let mut results = proposals.into_iter().map(|splices| splice::apply(&source.text, splices));
    results.find(|text| parse(Source::keep(&source.path, text)).is_ok_and(&is_right))
}

fn refusal(root: &Node, path: &[&str], change: &str) -> Diagnostic {
    let entry = |length: usize| root.get_path(&path[..length - 1])?.as_map()?.entry(path[length - 1]);
    let nearest: Option<Span> = (1..=path.len()).rev().find_map(|length| Some(entry(length)?.key_span));
    Diagnostic::new(
        Code::UnsafeEdit,
        "this cannot be edited without changing something else, such as an alias of it",
    )
    .at(nearest.unwrap_or(root.span))
    .help(format!("{change} by hand, and run the command again"))
}
