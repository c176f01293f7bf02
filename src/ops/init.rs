//! `stackgen init`.

use std::path::Path;

use serde::Serialize;

use super::{schema, templates};
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span};
use crate::fleet::files::SETTINGS_FILES;
use crate::fleet::{Engine, Minor, RelPath, builtin, reject_credentials};
use crate::output::{Transaction, WorkTree};
use crate::plan::ChangeSet;

/// They need no facts, and so render on any cluster.
const FIRST_ADDONS: [&str; 3] = ["cert-manager", "external-secrets", "metrics-server"];

pub struct Options<'a> {
    pub folder: &'a Path,
    pub engine: Engine,
    /// Default: the newest built-in one.
    pub minor: Option<Minor>,
    pub repository_url: Option<&'a str>,
    pub dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Scaffold<'a> {
    name: String,
    engine: Engine,
    minor: Minor,
    repository_url: Option<&'a str>,
    addons: Vec<FirstAddon>,
}

#[derive(Serialize)]
struct FirstAddon {
    name: &'static str,
    version: String,
}

pub fn init(options: &Options<'_>, report: &mut Report) -> Option<ChangeSet> {
    let changes = report.check(scaffold(options))?;
    let folder = options.folder;
    let taken = changes
        .0
        .keys()
        .map(RelPath::as_str)
        .chain(SETTINGS_FILES)
        .filter(|path| folder.join(path).symlink_metadata().is_ok());
    for path in taken {
        report.push(
            Diagnostic::new(Code::ForeignFile, format!("{path} already exists"))
                .in_file(path)
                .help("`init` replaces nothing: name another folder, or move the file away"),
        );
    }
    if !options.dry_run && !report.has_errors() {
        let tree = report.check(WorkTree::create(folder, false))?;
        let transaction = Transaction::begin_unless(false, &tree, report)??;
        report.check(transaction.apply(&changes, || Ok(())));
    }
    (!report.has_errors()).then_some(changes)
}

fn scaffold(options: &Options<'_>) -> Result<ChangeSet> {
    let minors = builtin::minors();
    let minor =
        options.minor.or(minors.last().copied()).filter(|minor| minors.contains(minor)).ok_or_else(|| {
            Diagnostic::new(Code::UnknownLayer, "there is no built-in stack for that Kubernetes version")
                .help(format!("choose one from {}", builtin::range()))
        })?;
    options.repository_url.iter().try_for_each(|url| reject_credentials(url, Span::GENERATED))?;
    let versions = builtin::versions(minor);
    let addons = FIRST_ADDONS
        .into_iter()
        .filter_map(|name| Some(FirstAddon { name, version: versions.get(name)?.to_string() }));
    let absolute =
        options.folder.canonicalize().or_else(|_| std::path::absolute(options.folder)).unwrap_or_default();
    let data = Scaffold {
        name: absolute.file_name().map_or("default".into(), |name| name.to_string_lossy().into()),
        engine: options.engine,
        minor,
        repository_url: options.repository_url,
        addons: addons.collect(),
    };
    let mut changes = schema::files(&RelPath::new(schema::FLEET_FOLDER));
    let stack = format!("stacks/{minor}.yaml");
    let files = [
        "stackgen.yaml",
        "defaults.yaml",
        "environments/dev.yaml",
        "environments/prod.yaml",
        "clusters/dev-1.yaml",
        "clusters/prod-1.yaml",
    ];
    for (path, template) in files.map(|path| (path, path)).into_iter().chain([(stack.as_str(), "stack.yaml")])
    {
        changes.create(RelPath::new(path), templates::fill(&format!("init/{template}"), &data)?);
    }
    Ok(changes)
}
