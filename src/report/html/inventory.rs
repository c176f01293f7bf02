//! This module lists every cluster's settings with their places, in little space.
//!
//! A row is one setting, and a sheet is the rows of one addon or of the cluster itself. Both are written once
//! for all clusters that share them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::sharing::{Runs, Table};
use crate::diagnostic::secrets::mask;
use crate::diagnostic::{Report, Span};
use crate::fleet::{Fleet, LayerKind};
use crate::parallel;
use crate::report::explain::{AddonRow, Section, Settings, addon_sections, cluster_sections};
use crate::resolve::{Cluster, Resolved, Resolver};
use crate::yaml::credentials::{Cursor, CursorKey};
use crate::yaml::{Node, Text, child_path, inline};

/// This many clusters are resolved at once, so that the rows of a whole fleet are never in memory.
const BATCH_SIZE: usize = 32;

/// An `Inventory` says what `explain` would about each cluster and each of its addons.
#[derive(Default, Serialize)]
pub struct Inventory {
    #[serde(flatten)]
    rows: Rows,
    headings: Table<Heading>,
    /// A sheet is the position of its heading, which a cluster's own sheet lacks, and those of its rows.
    sheets: Table<(Option<usize>, Runs)>,
    entries: Vec<Entry>,
    /// These are the positions in `texts` of the files that override a stack.
    overrides: BTreeSet<usize>,
    /// The memory is kept apart for each addon and section.
    #[serde(skip)]
    seen: HashMap<(Text, usize), Seen>,
}

#[derive(Default, Serialize)]
struct Rows {
    texts: Table<String>,
    /// A row is the positions of its section, path, value and file in `texts`, and then its line.
    rows: Vec<[usize; 5]>,
}

/// A `Setting` is the position of a row, with that of a value in `texts` if it is not the row's own.
type Setting = (usize, Option<usize>);

/// `Seen` remembers what earlier clusters had in one section of one addon.
#[derive(Default)]
struct Seen {
    rows: HashMap<(Span, String), usize>,
    /// Each entry of a tree is kept, since its key holds its address.
    entries: HashMap<(Text, CursorKey), (Node, Vec<Setting>)>,
}

/// A `Heading` says whether an addon is on, and which place decided that.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Heading {
    name: Text,
    enabled: bool,
    version: Option<Text>,
    reason: &'static str,
    place: String,
}

/// An `Entry` is one cluster.
#[derive(Serialize)]
struct Entry {
    name: Text,
    /// The cluster's own sheet comes first.
    sheets: Vec<usize>,
    /// An expression gives one row many values. So where this cluster's value is not the row's, these pairs
    /// hold the row's position among all of the cluster's, and the value's position in `texts`.
    own: Vec<usize>,
}

type Sheet = (Option<Heading>, Vec<Section>);

impl Inventory {
    /// Leaves the problems of the clusters to the caller, which has resolved them too.
    pub fn new<'f>(fleet: &'f Fleet<'f>, clusters: &[Cluster<'f>]) -> Self {
        let resolver = Resolver::for_reports(fleet);
        let mut inventory = Self::default();
        for batch in clusters.chunks(BATCH_SIZE) {
            let described = parallel::map(batch, |cluster| {
                sheets_of(cluster, resolver.resolve(cluster.clone(), &mut Report::default()).as_ref())
            });
            for (cluster, sheets) in batch.iter().zip(described) {
                inventory.add(cluster.name, sheets);
            }
        }
        let files = override_files(fleet, clusters).into_iter();
        inventory.overrides = files.map(|file| inventory.rows.texts.position(file.to_owned())).collect();
        inventory
    }

    fn add(&mut self, cluster: &str, sheets: Vec<Sheet>) {
        let mut entry = Entry { name: cluster.into(), sheets: Vec::new(), own: Vec::new() };
        let mut earlier_rows = 0;
        for (heading, sections) in sheets {
            let addon = heading.as_ref().map(|heading| heading.name.clone()).unwrap_or_default();
            let mut rows = Vec::new();
            for (row, own_value) in sections.into_iter().flat_map(|section| self.settings_of(&addon, section))
            {
                if let Some(value) = own_value {
                    entry.own.extend([earlier_rows + rows.len(), value]);
                }
                rows.push(row);
            }
            earlier_rows += rows.len();
            let heading = heading.map(|heading| self.headings.position(heading));
            entry.sheets.push(self.sheets.position((heading, Runs::new(&rows))));
        }
        self.entries.push(entry);
    }

    fn settings_of(&mut self, addon: &Text, section: Section) -> Vec<Setting> {
        let title = self.rows.texts.position(section.title);
        let seen = self.seen.entry((addon.clone(), title)).or_default();
        let mut setting = |path: String, value: String, place: Span| {
            let add_row = |(_, path): &(Span, String)| self.rows.add(title, path, &value, place);
            let row = *seen.rows.entry((place, path)).or_insert_with_key(add_row);
            (row, self.rows.differing_value(row, value))
        };
        let tree = match section.settings {
            Settings::Shown(shown) => {
                return shown.into_iter().map(|(path, value, place)| setting(path, value, place)).collect();
            }
            Settings::Unmasked(tree) => tree,
        };
        let mut settings = Vec::new();
        for entry in tree.entries() {
            let cursor = Cursor::new(&tree).entry(entry);
            let (_, leaves) = seen.entries.entry((entry.key.clone(), cursor.key())).or_insert_with(|| {
                let mut leaves = Vec::new();
                cursor.masked().leaves(&child_path("", &mask(&entry.key)), &mut |path, leaf| {
                    leaves.push(setting(path, inline(leaf), leaf.span));
                });
                (entry.value.clone(), leaves)
            });
            settings.extend_from_slice(leaves);
        }
        settings
    }
}

impl Rows {
    fn add(&mut self, section: usize, path: &str, value: &str, place: Span) -> usize {
        let [path, value, file] =
            [path, value, place.path()].map(|text| self.texts.position(text.to_owned()));
        let line = if place.is_written() { place.line() } else { 0 };
        self.rows.push([section, path, value, file, line]);
        self.rows.len() - 1
    }

    /// Returns the position of `value` in the texts, unless it is the value of this row.
    fn differing_value(&mut self, row: usize, value: String) -> Option<usize> {
        let [_, _, own_value, ..] = self.rows[row];
        let value = self.texts.position(value);
        (value != own_value).then_some(value)
    }
}

/// Returns the files of the clusters' layers above the stack, and the values files that those name.
fn override_files(fleet: &Fleet<'_>, clusters: &[Cluster<'_>]) -> Vec<&'static str> {
    let layers = clusters.iter().flat_map(|cluster| &cluster.layers);
    let overrides = layers.filter(|layer| !layer.kind.is_stack() && layer.kind != LayerKind::Settings);
    let mut files = Vec::new();
    for (path, layer) in BTreeMap::from_iter(overrides.map(|layer| (layer.path, layer))) {
        files.push(path);
        let specs =
            layer.addon_specs().flat_map(|spec| spec.extra_charts().map(|(_, chart)| chart).chain([spec]));
        for file in specs.flat_map(|spec| &spec.values_files) {
            files.extend(fleet.values_file(file, &mut Report::default()).map(|values| values.span.path()));
        }
    }
    files
}

fn sheets_of(cluster: &Cluster<'_>, resolved: Option<&Resolved<'_>>) -> Vec<Sheet> {
    let mut sheets = vec![(None, cluster_sections(cluster))];
    let Some(resolved) = resolved else { return sheets };
    for state in &resolved.states {
        let row = AddonRow::new(resolved, state);
        let heading = Heading {
            name: row.name.into(),
            enabled: row.enabled,
            version: row.version.map(Text::from),
            reason: row.reason,
            place: row.span.to_string(),
        };
        sheets.push((Some(heading), resolved.addon(&state.name).map(addon_sections).unwrap_or_default()));
    }
    sheets
}
