//! This module lists the files below a folder, by the same rules on disk and in git.
//!
//! Links to folders are followed. A few links that branch can multiply into billions of paths, so
//! what is reached through them is counted.

use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use super::RelPath;
use crate::diagnostic::{Code, Diagnostic, Result};

/// One path may pass through this many links, as on Linux.
pub const MAX_LINKS: usize = 40;
const MAX_LINKED_ENTRIES: usize = 100_000;

/// A `Listed` is one entry of a folder. `F` identifies a folder, whichever links lead to it.
pub enum Listed<F> {
    /// The entry is a file, or a link that leads to no folder. Reading a broken link says what is wrong.
    File,
    Folder(F),
    LinkedFolder(F),
}

/// A `Listing` holds the entries of one folder, each with its name.
pub type Listing<F> = Vec<(String, Listed<F>)>;

/// Returns the files below `folder` in order. `list` gets each folder with a path that leads to it.
pub fn walk<F: Clone + Eq + Hash>(
    folder: F,
    path: &RelPath,
    list: &dyn Fn(&F, &RelPath) -> Result<Listing<F>>,
    enter: &mut dyn FnMut(&RelPath) -> bool,
) -> Result<Vec<RelPath>> {
    let mut walker = Walker {
        list,
        enter,
        ancestors: Vec::new(),
        links: Vec::new(),
        linked_listings: HashMap::new(),
        linked_entries: 0,
        found: Vec::new(),
    };
    walker.visit(&folder, path)?;
    walker.found.sort();
    Ok(walker.found)
}

struct Walker<'a, F> {
    list: &'a dyn Fn(&F, &RelPath) -> Result<Listing<F>>,
    enter: &'a mut dyn FnMut(&RelPath) -> bool,
    ancestors: Vec<F>,
    /// These links lead to the folder that is being visited, the outermost first.
    links: Vec<RelPath>,
    linked_listings: HashMap<F, Rc<Listing<F>>>,
    linked_entries: usize,
    found: Vec<RelPath>,
}

impl<F: Clone + Eq + Hash> Walker<'_, F> {
    fn visit(&mut self, folder: &F, path: &RelPath) -> Result<()> {
        if self.ancestors.contains(folder) {
            return Err(Diagnostic::io("list", path, "its links go in a circle")
                .help("remove the link that leads back to a folder above it"));
        }
        let listing = self.listing(folder, path)?;
        self.ancestors.push(folder.clone());
        for (name, entry) in listing.iter() {
            let path = path.join(name);
            match entry {
                Listed::File => self.found.push(path),
                _ if !(self.enter)(&path) => {}
                Listed::Folder(inner) => self.visit(inner, &path)?,
                Listed::LinkedFolder(inner) => {
                    self.links.push(path.clone());
                    self.visit(inner, &path)?;
                    self.links.pop();
                }
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn listing(&mut self, folder: &F, path: &RelPath) -> Result<Rc<Listing<F>>> {
        let Some(first_link) = self.links.first() else { return (self.list)(folder, path).map(Rc::new) };
        let listing = match self.linked_listings.get(folder) {
            Some(known) => known.clone(),
            None => Rc::new((self.list)(folder, path)?),
        };
        self.linked_listings.insert(folder.clone(), listing.clone());
        self.linked_entries += listing.len();
        if self.linked_entries > MAX_LINKED_ENTRIES || self.links.len() > MAX_LINKS {
            let message = format!(
                "links such as {first_link} lead to more than {MAX_LINKED_ENTRIES} files and folders, \
                 or through more than {MAX_LINKS} links in a row"
            );
            return Err(Diagnostic::new(Code::Limit, message)
                .in_file(first_link)
                .help("link each folder once, or move the links below a folder named `files`"));
        }
        Ok(listing)
    }
}
