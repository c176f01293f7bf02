//! For each addon up to three stages (pre, chart, post), each a folder with a Kustomization of its own.

mod drift;
mod release;
mod source;
mod stage;

use std::collections::BTreeSet;

pub use source::git_url;

use super::marker::Installed;
use super::{Documents, Tree, annotate, fields};
use crate::diagnostic::{Code, Diagnostic, Report, Span, Spanned};
use crate::fleet::{OnRemove, Phase, RelPath};
use crate::resolve::{Addon, Claims, FluxTarget, Object, Resolved, names};
use crate::yaml::{Node, Text, inline, map};

const KUSTOMIZATION: &str = "Kustomization";
const READY: &str = "stackgen-ready";
const NAMESPACES: &str = "stackgen-namespaces";
const PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const INTERVAL: &str = "10m";
const BUILT_IN_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// What the parts of one cluster's Flux output share.
struct Context<'a> {
    cluster: &'a str,
    /// The cluster's file.
    origin: Span,
    target: &'a FluxTarget,
    tree: &'a mut Tree,
    report: &'a mut Report,
    /// By kind, namespace and name.
    names: Claims<'a, (Text, Text, Text)>,
}

impl<'a> Context<'a> {
    /// On a hub, the objects of many clusters may share a namespace.
    fn name(&self, own: &str) -> String {
        self.target.remote.as_ref().map_or_else(|| own.to_owned(), |_| format!("{}-{own}", self.cluster))
    }

    /// Sends what a HelmRelease or Kustomization applies to the cluster, where Flux runs on a hub.
    fn aim(&self, object: &mut Node) {
        if let Some(remote) = &self.target.remote {
            object.set_path(&["spec", "kubeConfig"], remote.kube_config.clone());
        }
    }

    /// Checks a finished object's name, and that no other object has it.
    fn claim(&mut self, kind: &'static str, object: &Node, addon: &'a Addon) {
        let field = |key| object.get_path(&["metadata", key]);
        let text = |key| Text::from(field(key).and_then(Node::as_written).unwrap_or_default());
        let name = Spanned::new(
            text("name"),
            field("name").map_or(Span::GENERATED, |name| name.span).or(addon.name.span),
        );
        self.report.check(names::check(names::Rule::Object(kind), &name));
        self.names.claim(
            (kind.into(), text("namespace"), text("name")),
            &addon.name,
            name.span,
            self.report,
            || (format!("{kind} {name}"), "rename one of the addons or extra charts"),
        );
    }

    /// A resource must not be one of the objects that are generated.
    fn reserve_resources(&mut self, addon: &'a Addon) {
        let objects = addon.resources.iter().flat_map(|resource| &resource.objects);
        for Object { id, manifest } in objects
            .filter(|object| object.id.group.is_empty() || object.id.group.ends_with("toolkit.fluxcd.io"))
        {
            let key = (id.kind.clone(), id.namespace.clone().unwrap_or_default(), id.name.clone());
            // Two resources of one name are already reported.
            self.names.claim(key, &addon.name, manifest.span, &mut Report::default(), || (id, ""));
        }
    }

    fn object(
        &self,
        api_version: &str,
        kind: &str,
        name: &str,
        namespace: &str,
        addon: Option<&Addon>,
    ) -> Node {
        let mut labels = map! { "stackgen/cluster" => self.cluster };
        addon.iter().for_each(|addon| labels.set_path(&["stackgen/addon"], &addon.name.value));
        map! {
            "apiVersion" => api_version,
            "kind" => kind,
            "metadata" => map! { "name" => name, "namespace" => namespace, "labels" => labels },
        }
    }

    /// One that belongs to no addon.
    fn own_kustomization(&mut self, name: &str, folder: &RelPath, needs: &[String]) -> Node {
        let name = Spanned::new(self.name(name).into(), self.origin);
        self.report.check(names::check(names::Rule::Object(KUSTOMIZATION), &name));
        self.kustomization(&name, folder, needs, None)
    }

    fn kustomization(&self, name: &str, folder: &RelPath, needs: &[String], addon: Option<&Addon>) -> Node {
        let mut spec = map! {
            "interval" => INTERVAL,
            "retryInterval" => "1m",
            // Above a HelmRelease's five minutes, with room for extra charts that follow it.
            "timeout" => "15m",
            "sourceRef" => map! { "kind" => "GitRepository", "name" => &self.target.source_name },
            "path" => format!("./{}", self.tree.published_at.join(folder)),
            "prune" => true,
            "wait" => true,
        };
        if *self.target.kustomization_namespace() != self.target.system_namespace {
            spec.set_path(&["sourceRef", "namespace"], &self.target.system_namespace);
        }
        if addon.is_some_and(|addon| addon.on_remove == OnRemove::Keep) {
            spec.set_path(&["deletionPolicy"], "Orphan");
        }
        if !needs.is_empty() {
            spec.set_path(
                &["dependsOn"],
                needs.iter().map(|name| map! { "name" => name.as_str() }).collect::<Node>(),
            );
        }
        let mut object = self.object(
            "kustomize.toolkit.fluxcd.io/v1",
            KUSTOMIZATION,
            name,
            self.target.kustomization_namespace(),
            addon,
        );
        object.set_path(&["spec"], spec);
        object
    }
}

/// Flux reads this from the live object, so it must be there before the commit that removes the object.
fn keep(object: &mut Node) {
    annotate(object, PRUNE, "disabled");
}

/// Kustomize drops a `<<` key, and on its way through JSON fails on or changes some control characters.
fn mangled_by_kustomize(data: &Node) -> Option<Span> {
    let has_control = |text: &str| {
        text.bytes().any(|byte| byte >= 0x7f)
            && text.contains(|c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'))
    };
    let mut found = None;
    data.walk(&mut |entry, node| {
        if entry.is_some_and(|entry| entry.key == "<<" || has_control(&entry.key))
            || node.as_string().is_some_and(has_control)
        {
            found = Some(node.span);
        }
    });
    found
}

pub(super) fn render(
    resolved: &Resolved<'_>,
    target: &FluxTarget,
    tree: &mut Tree,
    report: &mut Report,
) -> Vec<Installed> {
    let mut context = Context {
        cluster: resolved.cluster.name,
        origin: resolved.cluster.own.spec.written.span,
        target,
        tree,
        report,
        names: Claims::default(),
    };
    for addon in &resolved.addons {
        context.reserve_resources(addon);
    }
    let (mut sync, mut installed) = (Documents::default(), Vec::new());
    let mut namespaces = namespaces(resolved, target, context.report);
    let first = target
        .remote
        .as_ref()
        .map(|_| remote_namespaces(&mut context, std::mem::take(&mut namespaces), &mut sync));
    for (addon, namespace) in resolved.addons.iter().zip(&target.helm_release_namespaces) {
        let (documents, releases) = release::render(&mut context, addon, namespace);
        let dependencies = resolved
            .addons
            .iter()
            .filter(|other| addon.depends_on.iter().any(|name| name.value == other.name.value));
        let mut needs: Vec<String> =
            first.iter().cloned().chain(dependencies.map(|other| context.name(&last_stage(other)))).collect();
        let mut chart = Some(documents);
        for phase in stages(addon) {
            let (name, folder) = (
                context.name(&stage_name(addon, phase)),
                RelPath::new(&addon.name).join(phase.map_or("chart", Phase::word)),
            );
            let mut kustomization = context.kustomization(&name, &folder, &needs, Some(addon));
            // The chart's stage applies the HelmRelease, which stays on the hub.
            phase.iter().for_each(|_| context.aim(&mut kustomization));
            if let Some(decryption) = target.decryption.as_ref().filter(|_| phase.is_some()) {
                let patch = map! { "spec" => map! { "decryption" => decryption.clone() } };
                fields::apply(
                    &mut kustomization,
                    KUSTOMIZATION,
                    &[],
                    &[patch.at(decryption.span)],
                    context.report,
                );
            }
            fields::apply(
                &mut kustomization,
                KUSTOMIZATION,
                &[],
                &addon.kustomization_patches,
                context.report,
            );
            keep_dependencies(&mut kustomization, &needs);
            match phase {
                Some(phase) => stage::resources(&mut context, addon, phase, &folder, &kustomization),
                None => stage::write(
                    context.tree,
                    &folder,
                    "release.yaml",
                    chart.take().unwrap_or_default(),
                    Vec::new(),
                ),
            }
            context.claim(KUSTOMIZATION, &kustomization, addon);
            reject_reserved_name(&mut context, &name, addon);
            sync.push(&kustomization, addon.name.span, context.report);
            needs = vec![name];
        }
        installed
            .push(Installed { destination: placement(addon, target), ..Installed::new(addon, releases) });
    }
    let everything: Vec<String> =
        resolved.addons.iter().map(|addon| context.name(&last_stage(addon))).collect();
    // The underscore keeps it apart from any addon's folder.
    let ready = RelPath::new("_ready");
    sync.push(&context.own_kustomization(READY, &ready, &everything), Span::GENERATED, context.report);
    stage::write(context.tree, &ready, "", Documents::default(), Vec::new());

    let stages = std::mem::take(&mut context.tree.files);
    let mut listed = Vec::new();
    for (file, documents) in [("namespaces.yaml", namespaces), ("sync.yaml", sync)]
        .into_iter()
        .filter(|(_, documents)| !documents.0.is_empty())
    {
        context.tree.add(RelPath::new(file), documents.0, true);
        listed.push(file.to_owned());
    }
    // With this file, Flux's root takes what it lists and does not descend into the stages.
    stage::write(context.tree, &RelPath::default(), "", Documents::default(), listed);
    context.tree.files.extend(stages);
    installed
}

/// The root applies to the hub, so the cluster's namespaces need a stage. Returns its name.
fn remote_namespaces(context: &mut Context<'_>, namespaces: Documents, sync: &mut Documents) -> String {
    let folder = RelPath::new("_namespaces");
    let mut kustomization = context.own_kustomization(NAMESPACES, &folder, &[]);
    kustomization.set_path(&["spec", "deletionPolicy"], "Orphan");
    context.aim(&mut kustomization);
    sync.push(&kustomization, Span::GENERATED, context.report);
    stage::write_for_cluster(context, &folder, "namespaces.yaml", namespaces, Vec::new());
    context.name(NAMESPACES)
}

/// `None` is the chart's stage. Every addon has it, so that a HelmRelease never changes its owner.
fn stages(addon: &Addon) -> impl Iterator<Item = Option<Phase>> {
    let has = |phase: &Phase| {
        addon.resources.iter().any(|resource| resource.phase == *phase && !resource.objects.is_empty())
    };
    [Some(Phase::Pre), None, Some(Phase::Post)]
        .into_iter()
        .filter(move |phase| phase.as_ref().is_none_or(has))
}

/// The fields that send an addon's objects elsewhere, or give them other names.
fn placement(addon: &Addon, target: &FluxTarget) -> Option<Text> {
    let of_kustomization = ["kubeConfig", "targetNamespace", "namePrefix", "nameSuffix", "path"]
        .map(|key| (key, &addon.kustomization_patches));
    let fields = of_kustomization.into_iter().chain([("kubeConfig", &addon.helm_release_patches)]).flat_map(
        |(key, patches)| {
            patches
                .iter()
                .filter_map(move |patch| Some(format!("{key} {}", inline(patch.get_path(&["spec", key])?))))
        },
    );
    let fields = target
        .remote
        .iter()
        .map(|remote| format!("kubeConfig {}", inline(&remote.kube_config)))
        .chain(fields);
    Some(Text::from(fields.collect::<Vec<_>>().join(", "))).filter(|fields| !fields.is_empty())
}

fn stage_name(addon: &Addon, phase: Option<Phase>) -> String {
    phase.map_or_else(|| addon.name.to_string(), |phase| format!("{}-{phase}", addon.name))
}

fn last_stage(addon: &Addon) -> String {
    stage_name(addon, stages(addon).last().flatten())
}

/// A patch that lists `dependsOn` adds to the chain of stages; it must not cut it.
fn keep_dependencies(object: &mut Node, needs: &[String]) {
    const PATH: [&str; 2] = ["spec", "dependsOn"];
    let Some(own) = object.get_path(&PATH).and_then(Node::as_list) else { return };
    let lost = needs.iter().filter(|name| !own.iter().any(|item| item.written_at(&["name"]) == Some(name)));
    let all: Node = lost.map(|name| map! { "name" => name.as_str() }).chain(own.iter().cloned()).collect();
    object.set_path(&PATH, all);
}

fn reject_reserved_name(context: &mut Context<'_>, name: &str, addon: &Addon) {
    if [
        &context.name(READY),
        &context.name(NAMESPACES),
        context.target.system_namespace.as_str(),
        &context.target.source_name,
    ]
    .contains(&name)
    {
        context.report.push(
            Diagnostic::new(
                Code::NameCollision,
                format!("the Kustomization name `{name}` is taken by Flux's root or by stackgen"),
            )
            .at(addon.name.span)
            .help("rename the addon"),
        );
    }
}

/// Flux's own namespace is left out: its bootstrap defines that, and a second definition breaks the root.
fn namespaces(resolved: &Resolved<'_>, target: &FluxTarget, report: &mut Report) -> Documents {
    let of_addons =
        resolved.addons.iter().filter(|addon| addon.create_namespace).map(|addon| &addon.namespace.value);
    let of_releases = resolved.addons.iter().zip(&target.helm_release_namespaces);
    let of_releases = of_releases
        .filter(|(addon, namespace)| addon.namespace.value != *namespace && target.remote.is_none())
        .map(|(_, namespace)| namespace);
    let objects =
        || resolved.addons.iter().flat_map(|addon| &addon.resources).flat_map(|resource| &resource.objects);
    let mut documents = Documents::default();
    for name in of_addons.chain(of_releases).collect::<BTreeSet<_>>() {
        let metadata = resolved.namespace_metadata.get(name);
        let has_other_owner = *name == target.system_namespace && target.remote.is_none()
            || objects().any(|object| object.id.is_namespace() && object.id.name == name);
        if let Some(first) = metadata
            .filter(|_| has_other_owner)
            .and_then(|metadata| metadata.entries().first()?.value.entries().first())
        {
            report.push(
                Diagnostic::new(Code::Unsupported, format!("the namespace {name} is defined by Flux's bootstrap or by a resource, so `namespaceMetadata` cannot reach it"))
                    .at(first.value.span)
                    .help("set the labels and annotations where the namespace is defined"),
            );
        }
        if has_other_owner || metadata.is_none() && BUILT_IN_NAMESPACES.contains(&name.as_str()) {
            continue;
        }
        let mut namespace =
            map! { "apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! { "name" => name } };
        for section in metadata.map_or(&[][..], Node::entries) {
            namespace.set_path(&["metadata", &section.key], section.value.clone());
        }
        keep(&mut namespace);
        documents.push(&namespace, Span::GENERATED, report);
    }
    documents
}
