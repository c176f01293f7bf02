//! This module lays out a fleet's status as text.

use std::collections::{BTreeMap, BTreeSet};

use super::table::aligned;
use crate::rollout::promote::Waiting;
use crate::rollout::status::{ClusterStatus, Deviation, EnvironmentStatus, Status};
use crate::text::{count, format_duration, printable, shortened, some_of, width};

const PAGE_WIDTH: usize = 80;
const MAX_NAME_WIDTH: usize = 40;
const MAX_CELL_WIDTH: usize = 24;
const MAX_DEVIATIONS: usize = 12;

/// Returns the tables of versions, then the clusters that deviate, then the stacks that wait for promotion.
pub fn text(status: &Status) -> String {
    let mut blocks: Vec<Vec<String>> = Vec::new();
    for environments in
        status.environments.chunk_by(|one, other| one.kubernetes_minor == other.kubernetes_minor)
    {
        blocks.extend(tables(environments, &status.clusters));
    }
    blocks.push(deviations(&status.clusters));
    blocks.push(waiting(&status.waiting));
    let blocks: Vec<String> =
        blocks.iter().filter(|block| !block.is_empty()).map(|block| block.join("\n") + "\n").collect();
    blocks.join("\n")
}

/// Returns the lines of one minor's table, which is split where its environments would not fit side by side.
fn tables(environments: &[EnvironmentStatus], clusters: &[ClusterStatus]) -> Vec<Vec<String>> {
    let Some(first) = environments.first() else { return Vec::new() };
    let addons: BTreeSet<&str> = environments
        .iter()
        .flat_map(|environment| environment.addons.keys())
        .map(|name| name.as_str())
        .collect();
    let mut labels =
        vec![format!("Kubernetes {}", first.kubernetes_minor), "stack".into(), "clusters".into()];
    labels.extend(addons.iter().map(|name| shortened(name, MAX_NAME_WIDTH)));

    let mut pages: Vec<Vec<Column>> = Vec::new();
    for environment in environments {
        let column = column(environment, &addons, clusters);
        match pages.last_mut() {
            Some(page) if fits_beside(page, &column) => page.push(column),
            _ => pages.push(vec![labels.clone(), column]),
        }
    }
    pages.iter().map(|page| aligned(&rows(page, labels.len()))).collect()
}

/// A `Column` holds the cells of one column of a table, from top to bottom.
type Column = Vec<String>;

fn fits_beside(page: &[Column], column: &Column) -> bool {
    let widest = |column: &Column| column.iter().map(|cell| width(cell)).max().unwrap_or(0);
    let taken: usize = page.iter().map(|column| widest(column) + 2).sum();
    taken + widest(column) <= PAGE_WIDTH
}

fn rows(page: &[Column], height: usize) -> Vec<Vec<String>> {
    (0..height).map(|row| page.iter().map(|column| column[row].clone()).collect()).collect()
}

/// Returns one environment's column. A cell has a star if some cluster is pinned away from what it says.
fn column(environment: &EnvironmentStatus, addons: &BTreeSet<&str>, clusters: &[ClusterStatus]) -> Column {
    let is_in_environment = |cluster: &&ClusterStatus| {
        cluster.environment == environment.environment
            && cluster.kubernetes_minor == environment.kubernetes_minor
    };
    let deviating: BTreeSet<Option<&str>> = clusters
        .iter()
        .filter(is_in_environment)
        .flat_map(|cluster| &cluster.pinned_away)
        .map(|away| away.addon.as_deref())
        .collect();
    let cell = |text: &str, is_marked: bool| {
        format!("{}{}", shortened(text, MAX_CELL_WIDTH), if is_marked { "*" } else { "" })
    };
    let mut cells = vec![
        cell(environment.environment.as_deref().unwrap_or("(none)"), false),
        cell(
            &environment.stack.map_or("no pin".to_owned(), |stack| stack.to_string()),
            deviating.contains(&None),
        ),
        environment.clusters.to_string(),
    ];
    for &addon in addons {
        let Some(commonest) = environment.addons.get(addon).and_then(|versions| versions.first()) else {
            cells.push("-".to_owned());
            continue;
        };
        let mut text = cell(commonest.version.as_deref().unwrap_or("on"), deviating.contains(&Some(addon)));
        if commonest.clusters < environment.clusters {
            text += &format!(" ({})", commonest.clusters);
        }
        cells.push(text);
    }
    cells
}

/// Lists what clusters run in place of their stack's version, with equal deviations grouped.
fn deviations(clusters: &[ClusterStatus]) -> Vec<String> {
    let mut groups: BTreeMap<_, (&Deviation, Vec<&str>)> = BTreeMap::new();
    for cluster in clusters {
        for away in &cluster.pinned_away {
            let key = (&away.addon, &away.runs, &away.expected);
            let (_, names) = groups.entry(key).or_insert((away, Vec::new()));
            names.push(&cluster.name);
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }
    let mut lines = vec!["* Pinned away from their stack:".to_owned()];
    for (away, names) in groups.values().take(MAX_DEVIATIONS) {
        let instead = away.expected.as_ref().map(|expected| format!(", not {expected},")).unwrap_or_default();
        lines.push(format!(
            "  {} {}{instead} on {}",
            away.addon.as_deref().unwrap_or("stack"),
            away.runs,
            count(names.len(), "cluster")
        ));
        lines.push(format!("    {} ({})", some_of(names, 2), away.origin));
    }
    if groups.len() > MAX_DEVIATIONS {
        lines.push(format!("  and {} more: see --format json", groups.len() - MAX_DEVIATIONS));
    }
    lines.iter().map(|line| shortened(&printable(line), PAGE_WIDTH)).collect()
}

fn waiting(all: &[Waiting]) -> Vec<String> {
    if all.is_empty() {
        return Vec::new();
    }
    let mut lines = vec!["Waiting for promotion:".to_owned()];
    lines.extend(all.iter().map(waiting_line));
    lines
}

fn waiting_line(Waiting { stack, from, to, seconds, soak_seconds, rolled_back, .. }: &Waiting) -> String {
    let time = |seconds| format_duration(std::time::Duration::from_secs(seconds));
    let ran = match seconds {
        _ if *rolled_back => "rolled back, so it needs a change".to_owned(),
        None => "time unknown without full git history".to_owned(),
        Some(0) => "not yet run there".to_owned(),
        Some(seconds) => format!("has run there for {}", time(*seconds)),
    };
    let soak = soak_seconds.map(|soak| format!(" (soak {})", time(soak))).unwrap_or_default();
    shortened(&printable(&format!("  {stack} from {from} to {to}: {ran}{soak}")), PAGE_WIDTH)
}
