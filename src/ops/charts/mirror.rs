//! `stackgen charts mirror`.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::{Progress, in_parallel, in_use};
use crate::charts::mirror::{Packaged, folder_changes, read_folder};
use crate::charts::{Client, Contents, Options};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::fleet::Fleet;
use crate::fleet::chart::lock::Lock;
use crate::ops::clusters::Selection;
use crate::output::{Transaction, WorkTree};
use crate::resolve::ChartSource;

pub struct Request<'a> {
    /// Where the command runs.
    pub directory: &'a Path,
    /// A folder, or `oci://host/path`.
    pub to: &'a str,
    pub from: Option<&'a Path>,
    pub selection: Selection,
    pub dry_run: bool,
    pub options: Options,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Mirrored {
    pub charts: Vec<MirroredChart>,
    /// The repositories that the mirror now stands for.
    pub repositories: BTreeSet<String>,
    /// Charts in git are not packaged; their repositories need git mirrors.
    pub git_repositories: BTreeSet<String>,
}

#[derive(Serialize)]
pub struct MirroredChart {
    pub name: String,
    pub version: String,
    pub digest: String,
    pub added: bool,
}

/// Every chart is fetched and checked before the first is written.
pub fn mirror(request: &Request<'_>, progress: Progress<'_>, report: &mut Report) -> Option<Mirrored> {
    let mut mirrored = Mirrored::default();
    let mut charts = match request.from {
        Some(from) => report.check(
            WorkTree::create(&request.directory.join(from), true).and_then(|folder| read_folder(&folder)),
        )?,
        None => download(request, &mut mirrored, progress, report)?,
    };
    if let Some(from) = request.from.filter(|_| charts.is_empty()) {
        let empty = Diagnostic::new(Code::MissingFile, format!("{} holds no chart archive", from.display()));
        return report.check(Err(empty.help("name a folder that `stackgen charts mirror --to DIR` wrote")));
    }
    charts.sort_by(|one, other| {
        (&one.name, &one.version, &one.digest).cmp(&(&other.name, &other.version, &other.digest))
    });
    charts.dedup_by(|one, other| one.digest == other.digest);
    if let Some(twins) =
        charts.windows(2).find(|pair| (&pair[0].name, &pair[0].version) == (&pair[1].name, &pair[1].version))
    {
        return report.check(Err(twins[0].clash("another repository")));
    }
    let added = match request.to.strip_prefix("oci://") {
        Some(registry) => {
            let lacking =
                in_parallel(&charts, progress, report, |chart| chart.push(registry, &request.options, true))?;
            if request.dry_run {
                lacking
            } else {
                in_parallel(&charts, progress, report, |chart| chart.push(registry, &request.options, false))?
            }
        }
        None => {
            let folder =
                report.check(WorkTree::create(&request.directory.join(request.to), request.dry_run))?;
            let transaction = Transaction::begin_unless(request.dry_run, &folder, report)?;
            let changes = report.check(folder_changes(&folder, &charts))?;
            transaction
                .iter()
                .try_for_each(|transaction| report.check(transaction.apply(&changes, || Ok(()))))?;
            charts
                .iter()
                .map(|chart| changes.0.keys().any(|path| path.as_str() == chart.file_name()))
                .collect()
        }
    };
    mirrored.charts = charts
        .into_iter()
        .zip(added)
        .map(|(chart, added)| MirroredChart {
            name: chart.name,
            version: chart.version,
            digest: chart.digest,
            added,
        })
        .collect();
    Some(mirrored)
}

fn download(
    request: &Request<'_>,
    mirrored: &mut Mirrored,
    progress: Progress<'_>,
    report: &mut Report,
) -> Option<Vec<Packaged>> {
    let tree = report.check(WorkTree::find(request.directory))?;
    let (fleet, client) = (Fleet::open(&tree, report)?, Client::new(request.options));
    let lock = report.check(Lock::read(&tree))?.unwrap_or_default();
    let (in_git, packaged): (Vec<_>, Vec<_>) = in_use(&fleet, &request.selection, report)?
        .into_iter()
        .partition(|(_, wanted)| matches!(wanted.upstream, ChartSource::Git { .. }));
    mirrored.git_repositories = in_git.iter().map(|(key, _)| key.repository.to_string()).collect();
    mirrored.repositories = packaged.iter().map(|(key, _)| key.repository.to_string()).collect();
    let charts = in_parallel(&packaged, progress, report, |(key, wanted)| {
        match wanted.fetch(&client, lock.0.get(key), false)?.contents {
            Contents::Archive(archive) => {
                Packaged::new(archive).map(Some).map_err(|problem| problem.at(wanted.upstream.version().span))
            }
            Contents::Files(_) => Ok(None),
        }
    })?;
    Some(charts.into_iter().flatten().collect())
}
