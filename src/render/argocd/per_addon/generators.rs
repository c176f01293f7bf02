//! The generator that gives an addon to the clusters without a file. It merges cluster generators,
//! each of which overrides the `values` of those before it for the Secrets that it selects.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::go_template::{choice, complete, decision};
use super::outcome::ApplicationTemplate;
use crate::resolve::per_addon::{ClusterClass, VERSION_LABEL};
use crate::resolve::{ENABLE_LABEL, EnabledState};
use crate::yaml::{Node, Text, map};

const DIMENSIONS: [&str; 3] = [VERSION_LABEL, "environment", "tenant"];
const NOT_IN_STACK: &str = "addon-not-in-stack";

/// What no cluster generator may serve.
#[derive(Default)]
pub struct DeclaredClusters {
    pub names: BTreeSet<Text>,
    pub servers: BTreeSet<Text>,
}

pub struct DiscoveredClusters<'a> {
    pub addon: &'a str,
    /// A Go expression for the Application's name.
    pub name: &'a str,
    /// Those of this hub, each with its outcomes for the addon.
    pub classes: Vec<(&'a ClusterClass, Vec<&'a ApplicationTemplate>)>,
    pub all_classes: &'a [ClusterClass],
    pub declared: &'a DeclaredClusters,
}

#[derive(PartialEq, Eq, Hash)]
struct Values {
    enabled: String,
    provided: String,
    project: String,
    patch: String,
}

/// For each dimension, the allowed labels. `None` allows a Secret without that label.
type Region = [BTreeSet<Option<Text>>; 3];

fn region_of(class: &ClusterClass) -> Region {
    [Some(class.minor.to_string().into()), class.environment.clone(), class.tenant.clone()]
        .map(|label| [label].into())
}

fn requirement<'a>(key: &str, operator: &str, values: impl IntoIterator<Item = &'a Text>) -> Node {
    let values: Vec<Node> = values.into_iter().map(Node::from).collect();
    let mut requirement = map! { "key" => key, "operator" => operator };
    if !values.is_empty() {
        requirement.set_path(&["values"], values);
    }
    requirement
}

fn exists(key: &str) -> Node {
    requirement(key, "Exists", [])
}

fn clusters(requirements: impl IntoIterator<Item = Node>, values: Node) -> Node {
    map! { "clusters" => map! { "selector" => map! { "matchExpressions" => Node::from_iter(requirements) }, "values" => values } }
}

impl DiscoveredClusters<'_> {
    pub fn generator(&self) -> Node {
        let outcomes = || self.classes.iter().flat_map(|(_, outcomes)| outcomes);
        let labels = self.enable_labels();
        let known: Region = std::array::from_fn(|at| {
            self.all_classes.iter().flat_map(|class| region_of(class)[at].clone()).collect()
        });
        // Held rather than dropped, since a Secret may have been relabelled.
        let held = |project: &str| map! { "enabled" => outcomes().any(|outcome| outcome.state.is_on()).to_string(), "project" => project };

        let start = map! {
            "name" => format!("{{{{ {} }}}}", self.name),
            "fault" => complete(&self.fault(&labels)),
            "enabled" => "false",
            "project" => format!("missing-label-{VERSION_LABEL}"),
            "patch" => "{}",
        };
        let mut generators = vec![
            clusters([exists("argocd.argoproj.io/secret-type")], start),
            clusters([exists(VERSION_LABEL)], held("no-stack-for-these-labels")),
        ];
        for (values, regions) in self.regions() {
            let mut written = map! { "enabled" => complete(&values.enabled), "project" => complete(&values.project), "patch" => complete(&values.patch) };
            if values.provided != "false" {
                written.set_path(&["provided"], complete(&values.provided));
            }
            generators
                .extend(regions.iter().map(|region| clusters(selector(region, &known), written.clone())));
        }
        for (key, known) in DIMENSIONS.iter().zip(&known).skip(1) {
            let others = (known.len() > 1).then(|| requirement(key, "NotIn", known.iter().flatten()));
            generators.push(clusters(
                [exists(VERSION_LABEL), exists(key)].into_iter().chain(others),
                held(&format!("unknown-{key}")),
            ));
        }
        let off = [&Text::const_new("false")];
        generators.extend(
            labels
                .iter()
                .map(|label| clusters([requirement(label, "In", off)], map! { "enabled" => "false" })),
        );
        generators.extend(labels.iter().map(|label| {
            clusters([exists(label), requirement(label, "NotIn", off)], map! { "enabled" => "true" })
        }));

        let on = [&Text::const_new("true")];
        let mut wanted =
            vec![requirement("values.enabled", "In", on), requirement("values.provided", "NotIn", on)];
        let declared = [("name", &self.declared.names), ("server", &self.declared.servers)];
        wanted.extend(
            declared
                .into_iter()
                .filter(|(_, all)| !all.is_empty())
                .map(|(key, all)| requirement(key, "NotIn", all)),
        );
        map! {
            "merge" => map! { "mergeKeys" => Node::from_iter(["name"]), "generators" => generators },
            "selector" => map! { "matchExpressions" => wanted },
        }
    }

    fn enable_labels(&self) -> BTreeSet<String> {
        let aliases =
            self.classes.iter().flat_map(|(_, outcomes)| outcomes).flat_map(|outcome| &outcome.aliases);
        let names = aliases.map(Text::as_str).chain([self.addon]);
        let labels = names
            .flat_map(|name| [name.replace('-', "_"), name.to_owned()])
            .map(|name| format!("{ENABLE_LABEL}{name}"));
        labels.filter(|label| crate::resolve::names::is_label_text(label)).collect()
    }

    /// Yields a project that does not exist for a Secret that is wrong whatever its class, or else nothing.
    fn fault(&self, labels: &BTreeSet<String>) -> String {
        let name = self.name;
        let is_valid = format!(
            "(and (regexMatch \"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$\" {name}) (le (len {name}) 63) (le (len .name) 63))"
        );
        let of_labels = labels.iter().rfold(String::new(), |rest, label| {
            let is_flag = format!("(has (dig \"{label}\" \"true\" $labels) (list \"true\" \"false\"))");
            choice(&is_flag, &rest, &format!("invalid-label-{label}"))
        });
        choice(&is_valid, &of_labels, "invalid-application-name")
    }

    /// Classes with equal values share a generator where one selector can name them all.
    fn regions(&self) -> IndexMap<Values, Vec<Region>> {
        let mut groups: IndexMap<Values, Vec<Region>> = IndexMap::new();
        for (class, outcomes) in &self.classes {
            let template = |of: fn(&ApplicationTemplate) -> &str, otherwise| {
                decision(
                    &outcomes
                        .iter()
                        .map(|outcome| (outcome.assumed.as_slice(), of(outcome)))
                        .collect::<Vec<_>>(),
                    otherwise,
                )
            };
            let values = Values {
                enabled: template(|outcome| if outcome.state.is_on() { "true" } else { "false" }, "false"),
                provided: template(
                    |outcome| {
                        if matches!(outcome.state, EnabledState::Provided(_)) { "true" } else { "false" }
                    },
                    "false",
                ),
                project: template(|outcome| &outcome.project, NOT_IN_STACK),
                patch: template(|outcome| outcome.patch.as_deref().unwrap_or("{}\n"), "{}\n"),
            };
            groups.entry(values).or_default().push(region_of(class));
        }
        for regions in groups.values_mut() {
            (0..DIMENSIONS.len()).rev().for_each(|dimension| join_along(regions, dimension));
        }
        groups
    }
}

fn join_along(regions: &mut Vec<Region>, dimension: usize) {
    let mut joined: IndexMap<Region, BTreeSet<Option<Text>>> = IndexMap::new();
    for mut region in regions.drain(..) {
        let labels = std::mem::take(&mut region[dimension]);
        joined.entry(region).or_default().extend(labels);
    }
    regions.extend(joined.into_iter().map(|(mut region, labels)| {
        region[dimension] = labels;
        region
    }));
}

/// Only `NotIn` also matches a missing label. The unknown ones that it lets in are held by a later generator.
fn selector(region: &Region, known: &Region) -> Vec<Node> {
    let requirements = DIMENSIONS.iter().zip(region).zip(known).filter_map(|((key, allowed), known)| {
        match allowed.contains(&None) {
            true => {
                (allowed != known).then(|| requirement(key, "NotIn", known.difference(allowed).flatten()))
            }
            false => Some(requirement(key, "In", allowed.iter().flatten())),
        }
    });
    requirements.collect()
}
