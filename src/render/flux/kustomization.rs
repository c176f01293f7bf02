//! The Kustomizations, which chain an addon's stages to each other and to those of its dependencies.

use super::{Context, INTERVAL, keep_dependencies, stage};
use crate::diagnostic::{Code, Diagnostic, Spanned};
use crate::fleet::{OnRemove, Phase, RelPath};
use crate::render::{Documents, fields};
use crate::resolve::{Addon, names};
use crate::yaml::{Node, Text, inline, map};

const KIND: &str = "Kustomization";
pub const READY: &str = "stackgen-ready";
pub const NAMESPACES: &str = "stackgen-namespaces";

/// Writes each stage's folder, and adds its Kustomization to `sync`. The first waits for `needs`.
pub fn add_stages<'a>(
    context: &mut Context<'a>,
    addon: &'a Addon,
    chart: Documents,
    mut needs: Vec<String>,
    sync: &mut Documents,
) {
    let mut chart = Some(chart);
    for phase in stages(addon) {
        let (name, folder) = (
            context.name(&stage_name(addon, phase)),
            RelPath::new(&addon.name).join(phase.map_or("chart", Phase::word)),
        );
        let mut kustomization = base(context, &name, &folder, &needs, Some(addon));
        // The chart's stage applies the HelmRelease, which stays on the hub.
        phase.iter().for_each(|_| context.aim(&mut kustomization));
        if let Some(decryption) = context.target.decryption.as_ref().filter(|_| phase.is_some()) {
            let patch = map! { "spec" => map! { "decryption" => decryption.clone() } };
            fields::apply(&mut kustomization, KIND, &[], &[patch.at(decryption.span)], context.report);
        }
        fields::apply(&mut kustomization, KIND, &[], &addon.kustomization_patches, context.report);
        keep_dependencies(&mut kustomization, &needs);
        match phase {
            Some(phase) => stage::resources(context, addon, phase, &folder, &kustomization),
            None => stage::write(
                context.tree,
                &folder,
                "release.yaml",
                chart.take().unwrap_or_default(),
                Vec::new(),
            ),
        }
        context.claim(KIND, &kustomization, addon);
        reject_reserved_name(context, &name, addon);
        sync.push(&kustomization, addon.name.span, context.report);
        needs = vec![name];
    }
}

/// One that belongs to no addon.
pub fn own(context: &mut Context<'_>, name: &str, folder: &RelPath, needs: &[String]) -> Node {
    let name = Spanned::new(context.name(name).into(), context.origin);
    context.report.check(names::check(names::Rule::Object(KIND), &name));
    base(context, &name, folder, needs, None)
}

fn base(
    context: &Context<'_>,
    name: &str,
    folder: &RelPath,
    needs: &[String],
    addon: Option<&Addon>,
) -> Node {
    let mut spec = map! {
        "interval" => INTERVAL,
        "retryInterval" => "1m",
        // Above a HelmRelease's five minutes, with room for extra charts that follow it.
        "timeout" => "15m",
        "sourceRef" => map! { "kind" => "GitRepository", "name" => &context.target.source_name },
        "path" => format!("./{}", context.tree.published_at.join(folder)),
        "prune" => true,
        "wait" => true,
    };
    if *context.target.kustomization_namespace() != context.target.system_namespace {
        spec.set_path(&["sourceRef", "namespace"], &context.target.system_namespace);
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
    let mut object = context.object(
        "kustomize.toolkit.fluxcd.io/v1",
        KIND,
        name,
        context.target.kustomization_namespace(),
        addon,
    );
    object.set_path(&["spec"], spec);
    object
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
pub fn placement(addon: &Addon) -> Option<Text> {
    let of_kustomization = ["kubeConfig", "targetNamespace", "namePrefix", "nameSuffix", "path"]
        .map(|key| (key, &addon.kustomization_patches));
    let fields = of_kustomization.into_iter().chain([("kubeConfig", &addon.helm_release_patches)]).flat_map(
        |(key, patches)| {
            patches
                .iter()
                .filter_map(move |patch| Some(format!("{key} {}", inline(patch.get_path(&["spec", key])?))))
        },
    );
    Some(Text::from(fields.collect::<Vec<_>>().join(", "))).filter(|fields| !fields.is_empty())
}

fn stage_name(addon: &Addon, phase: Option<Phase>) -> String {
    phase.map_or_else(|| addon.name.to_string(), |phase| format!("{}-{phase}", addon.name))
}

pub fn last_stage(addon: &Addon) -> String {
    stage_name(addon, stages(addon).last().flatten())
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
