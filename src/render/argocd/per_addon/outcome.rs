//! What one addon comes to on some clusters without a file, as templates.

use std::sync::{Arc, LazyLock};

use sha2::{Digest, Sha256};

use super::go_template::{self, Writer};
use super::hub_directory;
use crate::diagnostic::{Code, Diagnostic, Report, Result, Span, Spanned};
use crate::fleet::{Fleet, LocalChart, OnRemove, RelPath};
use crate::render::argocd::application::{Application, ApplicationBuilder};
use crate::render::argocd::resources;
use crate::render::marker::Installed;
use crate::render::{OutputFile, Tree};
use crate::resolve::per_addon::AddonScenario;
use crate::resolve::symbolic::{Assumption, SecretField, has_placeholder};
use crate::resolve::{Addon, ChartSource, EnabledState, Release, Resolved, Target};
use crate::text::hex;
use crate::yaml::{Node, Text, map};

/// No addon's own extra chart can have this name.
const RESOURCES: &str = "_resources";
const NAMESPACE: &str = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$";
const RELEASE_NAME: &str = "^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$";

pub struct ApplicationTemplate {
    pub addon: Text,
    pub aliases: Vec<Text>,
    pub assumed: Vec<Assumption>,
    pub state: EnabledState,
    /// The hub and its namespace. `None` where an obstacle hides them.
    pub hub: Option<(Text, Text)>,
    /// A Go expression.
    pub name: Option<Spanned<String>>,
    /// A template. Where it yields a project that does not exist, Argo CD leaves the Application as it is.
    pub project: String,
    /// A template of the Application, as YAML.
    pub patch: Option<String>,
    pub installed: Option<Installed>,
    /// Copies of local charts, from the hub's directory.
    pub files: Vec<OutputFile>,
}

impl ApplicationTemplate {
    pub fn of(fleet: &Fleet<'_>, scenario: AddonScenario<'_>, report: &mut Report) -> Self {
        let AddonScenario { addon, aliases, assumed, state, resolved, obstacle } = scenario;
        let project =
            obstacle.map_or("nothing-to-install".to_owned(), |code| format!("stopped-by-{}", code.name()));
        let mut outcome = Self {
            addon,
            aliases,
            assumed,
            state,
            hub: None,
            name: None,
            project,
            patch: None,
            installed: None,
            files: Vec::new(),
        };
        if let Some(resolved) = resolved {
            outcome.build(fleet, resolved, obstacle.is_none(), report);
        }
        outcome
    }

    fn build(
        &mut self,
        fleet: &Fleet<'_>,
        resolved: Resolved<'_>,
        is_usable: bool,
        report: &mut Report,
    ) -> Option<()> {
        let (Target::Argocd(target), Some(symbolic)) = (&resolved.target, &resolved.cluster.symbolic) else {
            return None;
        };
        self.hub = Some((target.hub.clone(), target.namespace.clone()));
        let (addon, settings) = resolved.addons.first().zip(target.applications.first())?;
        let (mut writer, mut problems) = (Writer::new(symbolic), Report::default());
        let addon = problems.check(with_slots(addon, &mut writer, report));
        let folder = addon.as_ref().map(charts_folder).unwrap_or_default();
        let mut tree = Tree {
            published_at: fleet.published_folder().join(hub_directory(&target.hub)).join(&folder),
            files: Vec::new(),
        };
        let builder = ApplicationBuilder { fleet, resolved: &resolved, target, is_cnoe: false };
        let application =
            addon.as_ref().and_then(|addon| builder.build(addon, settings, &mut tree, &mut problems));
        report.extend(problems.errors().filter(|_| is_usable).cloned());
        let Application { name, mut object, mut installed, .. } = application?;
        self.name = Some(Spanned::new(Writer::new(symbolic).expression(&name), name.span));
        if !is_usable {
            return None;
        }
        if has_placeholder(&target.namespace) {
            report.push(
                Diagnostic::new(
                    Code::Layout,
                    "under `perAddon`, `argocd.namespace` cannot depend on the cluster",
                )
                .at(name.span)
                .help("write the namespace of the hub's Argo CD"),
            );
        }
        if installed.on_remove == OnRemove::Delete
            && let Some(finalizers) = object.get_path(&["metadata", "finalizers"]).and_then(Node::as_list)
            && let Some(patched) = finalizers.iter().find(|finalizer| finalizer.span.is_written())
        {
            report.push(
                Diagnostic::new(Code::Layout, "Argo CD's finalizer is not allowed under `perAddon`, where a changed label could uninstall an addon unreviewed")
                    .at(patched.span)
                    .help("remove it, or set it only for clusters that have a file"),
            );
        }
        let project = object.remove_path(&["spec", "project"])?;
        let project = project.as_written()?;
        // A `/` in a project's name would fail the lookup for every cluster.
        let project = if has_placeholder(project) {
            format!("{{{{ normalize {} }}}}", writer.expression(project))
        } else {
            go_template::literal(project)
        };
        // Terraform writes an empty annotation for an output that is not set, which must not move the addon.
        let releases =
            installed.releases.iter().map(|release| (&release.name, RELEASE_NAME, "invalid-release-name"));
        let names = releases.chain([(&installed.namespace, NAMESPACE, "invalid-namespace")]);
        let project =
            names.filter(|(name, ..)| has_placeholder(name)).fold(project, |valid, (name, pattern, held)| {
                go_template::choice(
                    &format!("(regexMatch \"{pattern}\" {})", writer.expression(name)),
                    &valid,
                    held,
                )
            });
        let patch = writer.finish(&super::labelled(object, resolved.cluster.name, &self.addon).at(name.span));
        self.patch = Some(report.check(patch)?);
        self.project = writer.needed.iter().rfold(project, |present, fields| {
            go_template::choice(
                &go_template::has_any(fields),
                &present,
                &fields.first().map(missing).unwrap_or_default(),
            )
        });
        installed.releases.retain(|release| release.extra.as_deref() != Some(RESOURCES));
        self.installed = Some(Installed { application: None, destination: None, ..installed });
        self.files =
            tree.files.into_iter().map(|file| OutputFile { path: folder.join(file.path), ..file }).collect();
        Some(())
    }
}

/// The name of a project that does not exist, which Argo CD shows in the ApplicationSet's status.
fn missing(field: &SecretField) -> String {
    format!("missing-{field}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.', "-")
}

/// Resources may read the Secret too, so they travel as the values of a chart that prints them.
fn with_slots(addon: &Addon, writer: &mut Writer<'_>, report: &mut Report) -> Result<Addon> {
    let mut addon = addon.clone();
    let objects: Vec<Node> =
        resources::by_phase(&addon, report).into_iter().flat_map(|(_, objects)| objects).collect();
    if let Some(first) = std::mem::take(&mut addon.resources).first().filter(|_| !objects.is_empty()) {
        addon.name.span = first.name.span;
        addon.releases.push(Release {
            extra: Some(RESOURCES.into()),
            name: Spanned::new("resources".into(), Span::GENERATED),
            source: ChartSource::Local(RESOURCES_CHART.clone()),
            unmirrored: None,
            values: map! { "objects" => objects },
            helm_release_patches: Vec::new(),
            source_patches: Vec::new(),
        });
    }
    for release in &mut addon.releases {
        release.values = writer.with_slots(&release.values)?;
    }
    Ok(addon)
}

static RESOURCES_CHART: LazyLock<Arc<LocalChart>> = LazyLock::new(|| {
    let files = [
        ("Chart.yaml", "apiVersion: v2\nname: resources\nversion: 1.0.0\n"),
        ("templates/objects.yaml", "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n"),
    ];
    Arc::new(LocalChart {
        folder: RelPath::default(),
        name: "resources".into(),
        version: Spanned::new("1.0.0".into(), Span::GENERATED),
        files: files.map(|(path, text)| (RelPath::new(path), Arc::new(text.into()))).into(),
    })
});

/// Named by content, since the revisions of a stack may hold different copies of one chart.
fn charts_folder(addon: &Addon) -> RelPath {
    let mut digest = Sha256::new();
    for release in &addon.releases {
        let ChartSource::Local(chart) = &release.source else { continue };
        for (path, bytes) in &chart.files {
            digest.update(format!("{}\0{path}\0", release.extra.as_deref().unwrap_or_default()));
            // Git may check text out with CRLF.
            bytes.split(|byte| *byte == b'\r').for_each(|part| digest.update(part));
        }
    }
    RelPath::new("charts").join(hex(&digest.finalize()[..6]))
}
