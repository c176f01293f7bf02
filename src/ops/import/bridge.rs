//! This module does the work of `stackgen import bridge`: it converts a GitOps Bridge repository, rehearses
//! the result and writes it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::change::ChangeSet;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::evaluate::{Evaluator, Output};
use crate::fleet::files::SETTINGS_FILES;
use crate::fleet::{Files, Fleet, LayerKind, RelPath, reject_git_credentials};
use crate::import::bridge::verify::disagreements;
use crate::import::bridge::{BridgeRequest, Conversion, convert};
use crate::import::clusters::{CliDefaults, describe};
use crate::text::lossy;
use crate::worktree::{Transaction, WorkTree};
use crate::yaml::{self, Text};

/// `BridgeImportOptions` holds the arguments of `stackgen import bridge`.
pub struct BridgeImportOptions<'a> {
    /// The fleet is written into this folder, and the other paths start here.
    pub directory: &'a Path,
    pub repository: &'a Path,
    pub clusters: &'a [PathBuf],
    pub defaults: CliDefaults,
    pub repository_url: Option<&'a str>,
    pub skip: &'a [Text],
    pub dry_run: bool,
}

/// An `ImportedBridge` describes the fleet that was made from a GitOps Bridge repository.
#[derive(Serialize)]
pub struct ImportedBridge {
    pub written: bool,
    /// This many Applications were compared with the originals.
    pub applications: usize,
    #[serde(flatten)]
    pub conversion: Conversion,
}

pub fn import(options: &BridgeImportOptions<'_>, report: &mut Report) -> Option<ImportedBridge> {
    let folder = options.directory.join(options.repository);
    report.check(folder.read_dir().map_err(|error| Diagnostic::io("open", folder.display(), error)))?;
    let repository = report.check(WorkTree::create(&folder, true))?;
    let target = report.check(WorkTree::create(options.directory, true))?;
    if let Some(url) = options.repository_url {
        report.check(reject_git_credentials(url, Span::GENERATED))?;
    }
    report.check(reject_layers(&target))?;
    let inputs = super::read_inputs(options.directory, options.clusters, report);
    let request = BridgeRequest {
        repository: &repository,
        shown: &options.repository.display().to_string(),
        target: &target,
        fleet_name: &target.root().file_name().map_or("default".into(), |name| name.to_string_lossy()),
        repository_url: options.repository_url,
        clusters: &describe(inputs, &options.defaults, report)?,
        given: &options.defaults,
        skip: options.skip,
    };
    let conversion = convert(&request, report)?;
    if report.has_errors() {
        return None;
    }
    rehearse(&conversion, report);
    write(&conversion.files, options, report)?;
    let applications = conversion.expectations.values().map(BTreeMap::len).sum();
    (!report.has_errors()).then_some(ImportedBridge { written: !options.dry_run, applications, conversion })
}

/// Reports each file that is in the way, and writes the fleet unless this is a dry run or there are errors.
fn write(files: &ChangeSet, options: &BridgeImportOptions<'_>, report: &mut Report) -> Option<()> {
    let only_checks = options.dry_run || report.has_errors();
    let target = report.check(WorkTree::create(options.directory, only_checks))?;
    // The lock is taken first, so that nothing appears between the check and the write.
    let transaction = Transaction::begin_unless(only_checks, &target, report)?;
    for path in files.0.keys() {
        if target.absolute(path).symlink_metadata().is_ok() {
            report.push(in_the_way(path));
        }
    }
    if let Some(transaction) = transaction
        && !report.has_errors()
    {
        report.check(transaction.apply(files, || Ok(())))?;
    }
    Some(())
}

fn in_the_way(path: &RelPath) -> Diagnostic {
    Diagnostic::new(Code::ForeignFile, format!("{path} already exists"))
        .in_file(path)
        .help("`import bridge` writes a new fleet, and replaces nothing: run it in an empty folder")
}

/// Refuses a folder that has settings or layers already, since any such file would become a part of the
/// fleet.
fn reject_layers(target: &WorkTree) -> Result<()> {
    let mut present: Vec<RelPath> = SETTINGS_FILES
        .iter()
        .chain(&["defaults.yaml", "defaults.yml"])
        .map(|name| RelPath::new(name))
        .collect();
    present.retain(|path| target.is_file(path));
    for kind in
        [LayerKind::Stack, LayerKind::Environment, LayerKind::Tenant, LayerKind::Profile, LayerKind::Cluster]
    {
        present.extend(
            target
                .walk(&RelPath::new(kind.folder()), &mut |_| true)?
                .into_iter()
                .filter(|path| !path.name().starts_with('.')),
        );
    }
    match present.first() {
        Some(path) => Err(in_the_way(path)),
        None => Ok(()),
    }
}

/// Validates a scratch copy of the fleet, and compares what it renders with the originals.
fn rehearse(conversion: &Conversion, report: &mut Report) -> Option<()> {
    let scratch = report
        .check(tempfile::tempdir().map_err(|error| Diagnostic::io("create", "a temporary folder", error)))?;
    let tree = report.check(WorkTree::create(scratch.path(), false))?;
    let copy = Transaction::begin_unless(false, &tree, report)??;
    report.check(copy.apply(&conversion.files, || Ok(())))?;
    let mut problems = Report::default();
    let evaluation = Fleet::open(&tree, &mut problems).and_then(|fleet| {
        let evaluator = Evaluator::for_reports(&fleet).allowing_no_clusters();
        evaluator.validate(&mut problems, |output, _| compare_with_originals(conversion, &output))
    });
    let Some(evaluation) = evaluation else {
        report.extend(problems.errors().cloned());
        let refusal =
            Diagnostic::new(Code::Import, "the fleet would have these errors, so nothing is written");
        report.push(refusal.help("mend what they came from, or leave the addon out with --skip NAME"));
        return None;
    };
    for output in evaluation.outputs {
        report.append(output.product.on_clusters(&[&output.marker.header.cluster]));
    }
    Some(())
}

fn compare_with_originals(conversion: &Conversion, output: &Output<'_>) -> Report {
    let mut report = Report::default();
    let Some(expected) = conversion.expectations.get(output.marker.header.cluster.as_str()) else {
        return report;
    };
    let applied = output.files.iter().find(|file| file.is_applied);
    let text = applied.map(|file| lossy(&file.bytes)).unwrap_or_default();
    if let Some(set) = report.check(yaml::parse(yaml::Input::transient("", &text))) {
        report.extend(disagreements(&set, expected));
    }
    report.retain(Diagnostic::is_error);
    report
}
