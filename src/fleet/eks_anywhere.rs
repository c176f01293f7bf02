//! This module fills in `gitops` and the output settings from an EKS Anywhere cluster file.

use super::read::Read;
use super::{Engine, Files, Gitops, RelPath, Settings, files};
use crate::diagnostic::{Cause, Code, Diagnostic, Report, Result, Spanned};
use crate::yaml::{self, Node, Text, map};

/// What `stackgen.yaml` sets itself wins. `is_cluster` tells the fleet's cluster names.
pub fn apply(
    settings: &mut Settings,
    files: &dyn Files,
    is_cluster: &dyn Fn(&str) -> bool,
    report: &mut Report,
) -> Option<()> {
    let Some((own, written)) =
        settings.gitops.as_ref().and_then(|own| Some((own, own.flux_config.as_ref()?)))
    else {
        return Some(());
    };
    if own.git.is_some() || own.github.is_some() || own.gitlab.is_some() || own.gitea.is_some() {
        return report.check(Err(own.needs_one_provider(Code::ConflictingKeys, "more than one repository")));
    }
    let documents = report.check(documents(files, written))?;
    let cluster = documents.iter().find(|document| document.written_at(&["kind"]) == Some("Cluster"));
    let spec = report.check(flux_spec(&documents, cluster, written))?;
    // EKS Anywhere writes an empty string for a field that is not set.
    let field = |key: &str| spec.get(key).filter(|value| !value.is_null() && value.as_written() != Some(""));
    let text = |key: &str| {
        field(key).and_then(|value| Some(Spanned::new(Text::from(value.as_written()?), value.span)))
    };

    let mut found = Node::default().at(spec.span);
    for (provider, keys) in
        [("github", &["owner", "repository", "personal"][..]), ("git", &["repositoryUrl", "sshKeyAlgorithm"])]
    {
        if let Some(mut given) = field(provider).cloned() {
            given
                .make_map()
                .entries
                .retain(|entry| keys.contains(&entry.key.as_str()) && entry.value.as_written() != Some(""));
            found.set_path(&[provider], given);
        }
    }
    let found = Gitops::read(&found, "spec", report)?;
    let name = cluster
        .and_then(|cluster| cluster.written_at(&["metadata", "name"]))
        .filter(|name| !is_cluster(name));
    let default_path = Spanned::new(name.unwrap_or("${{ cluster.name }}").into(), written.span);
    let gitops = Gitops {
        branch: own.branch.clone().or_else(|| text("branch")),
        // Its paths start at the repository's root.
        path: own.path.clone().or(Some(Spanned::new(".".into(), written.span))),
        git: found.git,
        github: found.github,
        ..own.clone()
    };
    settings.gitops = Some(gitops);
    settings.engine.get_or_insert(Engine::Flux);
    settings.cluster_config_path.get_or_insert(text("clusterConfigPath").unwrap_or(default_path));
    let flux = settings.flux.get_or_insert_default();
    flux.system_namespace = flux.system_namespace.take().or_else(|| text("systemNamespace"));
    Some(())
}

fn documents(files: &dyn Files, written: &Spanned<Text>) -> Result<Vec<Node>> {
    let path = RelPath::portable(written).filter(|path| !files.prefix().join(path).leaves_root());
    let path = path.ok_or_else(|| files::leaves_repository(&RelPath::new(written)).at(written.span))?;
    let bytes = files.read(&path)?.ok_or_else(|| {
        Diagnostic::new(Code::MissingFile, format!("{path} does not exist"))
            .caused_by(Cause::MissingFile)
            .at(written.span)
            .help("name the cluster's file, relative to stackgen.yaml")
    })?;
    yaml::parse_documents(&files.decode(&path, &bytes)?)
}

/// Returns the configuration that the Cluster refers to, in the shape of a FluxConfig's `spec`.
fn flux_spec(documents: &[Node], cluster: Option<&Node>, written: &Spanned<Text>) -> Result<Node> {
    let reference = |key: &str| cluster?.written_at(&["spec", "gitOpsRef", key]);
    let is_meant = |document: &&Node| {
        let (kind, name) = (document.written_at(&["kind"]), document.written_at(&["metadata", "name"]));
        matches!(kind, Some("FluxConfig" | "GitOpsConfig"))
            && reference("kind").is_none_or(|own| Some(own) == kind)
            && reference("name").is_none_or(|own| Some(own) == name)
    };
    let [config] = documents.iter().filter(is_meant).collect::<Vec<_>>()[..] else {
        return Err(Diagnostic::new(
            Code::MissingKey,
            format!("{written} does not hold exactly one FluxConfig or GitOpsConfig for its cluster"),
        )
        .at(written.span)
        .help("add one, and name it in the Cluster's `spec.gitOpsRef`"));
    };
    let Some(github) = config.get_path(&["spec", "flux", "github"]) else {
        return Ok(config.get("spec").unwrap_or(config).clone());
    };
    let field = |key: &str| github.get(key).cloned().unwrap_or_else(Node::null);
    let spec = map! {
        "github" => github.clone(),
        "branch" => field("branch"),
        "systemNamespace" => field("fluxSystemNamespace"),
        "clusterConfigPath" => field("clusterConfigPath"),
    };
    Ok(spec.at(github.span))
}
