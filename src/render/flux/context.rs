//! The names and metadata of one cluster's Flux objects.

use crate::diagnostic::{Report, Span, Spanned};
use crate::render::Tree;
use crate::resolve::{Addon, Claims, FluxTarget, Object, Resolved, names};
use crate::yaml::{Node, Text, map};

/// What the parts of one cluster's Flux output share.
pub struct Context<'a> {
    pub cluster: &'a str,
    /// The cluster's file.
    pub origin: Span,
    pub target: &'a FluxTarget,
    pub tree: &'a mut Tree,
    pub report: &'a mut Report,
    /// By kind, namespace and name.
    names: Claims<'a, (Text, Text, Text)>,
}

impl<'a> Context<'a> {
    pub fn new(
        resolved: &'a Resolved<'_>,
        target: &'a FluxTarget,
        tree: &'a mut Tree,
        report: &'a mut Report,
    ) -> Self {
        let (cluster, origin) = (resolved.cluster.name, resolved.cluster.own.spec.written.span);
        let mut context = Self { cluster, origin, target, tree, report, names: Claims::default() };
        resolved.addons.iter().for_each(|addon| context.reserve_resources(addon));
        context
    }

    /// On a hub, the objects of many clusters may share a namespace.
    pub fn name(&self, own: &str) -> String {
        self.target.remote.as_ref().map_or_else(|| own.to_owned(), |_| format!("{}-{own}", self.cluster))
    }

    /// Sends what a HelmRelease or Kustomization applies to the cluster, where Flux runs on a hub.
    pub fn aim(&self, object: &mut Node) {
        if let Some(remote) = &self.target.remote {
            object.set_path(&["spec", "kubeConfig"], remote.kube_config.clone());
        }
    }

    /// Checks a finished object's name, and that no other object has it.
    pub fn claim(&mut self, kind: &'static str, object: &Node, addon: &'a Addon) {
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

    pub fn object(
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
}
