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

/// One minor's table, split where its environments would not fit side by side.
fn tables(environments: &[EnvironmentStatus], clusters: &[ClusterStatus]) -> Vec<Vec<String>> {
    let addons: BTreeSet<&str> = environments
        .iter()
        .flat_map(|environment| environment.addons.keys())
        .map(|name| name.as_str())
        .collect();
    let title = environments
        .first()
        .map(|first| format!("Kubernetes {}", first.kubernetes_minor))
        .unwrap_or_default();
    let names = ["stack", "clusters"]
        .into_iter()
        .chain(addons.iter().copied())
        .map(|name| shortened(name, MAX_NAME_WIDTH));
    let names: Vec<String> = [title].into_iter().chain(names).collect();
    let widest = |column: &[String]| column.iter().map(|cell| width(cell)).max().unwrap_or(0);
    let mut pages: Vec<Vec<Vec<String>>> = Vec::new();
    for column in environments.iter().map(|environment| column(environment, &addons, clusters)) {
        let fits = |page: &Vec<Vec<String>>| {
            page.iter().map(|column| widest(column) + 2).sum::<usize>() + widest(&column) <= PAGE_WIDTH
        };
        match pages.last_mut().filter(|page| fits(page)) {
            Some(page) => page.push(column),
            None => pages.push(vec![names.clone(), column]),
        }
    }
    let rows = |page: &Vec<Vec<String>>| {
        (0..names.len())
            .map(|row| page.iter().map(|column| column[row].clone()).collect())
            .collect::<Vec<_>>()
    };
    pages.iter().map(|page| aligned(&rows(page))).collect()
}

fn column(
    environment: &EnvironmentStatus,
    addons: &BTreeSet<&str>,
    clusters: &[ClusterStatus],
) -> Vec<String> {
    let is_member = |cluster: &&ClusterStatus| {
        cluster.environment == environment.environment
            && cluster.kubernetes_minor == environment.kubernetes_minor
    };
    let deviating: BTreeSet<Option<&str>> = clusters
        .iter()
        .filter(is_member)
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
    cells.extend(addons.iter().map(|addon| match environment.addons.get(*addon).map(Vec::as_slice) {
        Some([commonest, ..]) => {
            let share =
                (commonest.clusters < environment.clusters).then(|| format!(" ({})", commonest.clusters));
            cell(commonest.version.as_deref().unwrap_or("on"), deviating.contains(&Some(addon)))
                + &share.unwrap_or_default()
        }
        _ => "-".to_owned(),
    }));
    cells
}

fn deviations(clusters: &[ClusterStatus]) -> Vec<String> {
    let mut groups: BTreeMap<_, (&Deviation, Vec<&str>)> = BTreeMap::new();
    for (cluster, away) in
        clusters.iter().flat_map(|cluster| cluster.pinned_away.iter().map(move |away| (cluster, away)))
    {
        groups
            .entry((&away.addon, &away.runs, &away.expected))
            .or_insert((away, Vec::new()))
            .1
            .push(&cluster.name);
    }
    let mut lines = Vec::new();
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
    let title = (!lines.is_empty()).then(|| "* Pinned away from their stack:".to_owned());
    title.into_iter().chain(lines.iter().map(|line| shortened(&printable(line), PAGE_WIDTH))).collect()
}

fn waiting(all: &[Waiting]) -> Vec<String> {
    let line = |Waiting { stack, from, to, seconds, soak_seconds, rolled_back, .. }: &Waiting| {
        let time = |seconds| format_duration(std::time::Duration::from_secs(seconds));
        let ran = match seconds {
            _ if *rolled_back => "rolled back, so it needs a change".to_owned(),
            None => "time unknown without full git history".to_owned(),
            Some(0) => "not yet run there".to_owned(),
            Some(seconds) => format!("has run there for {}", time(*seconds)),
        };
        let soak = soak_seconds.map(|soak| format!(" (soak {})", time(soak))).unwrap_or_default();
        shortened(&printable(&format!("  {stack} from {from} to {to}: {ran}{soak}")), PAGE_WIDTH)
    };
    (!all.is_empty())
        .then(|| "Waiting for promotion:".to_owned())
        .into_iter()
        .chain(all.iter().map(line))
        .collect()
}
