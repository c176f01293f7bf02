//! This module decides which descriptions are about the same cluster, and what that cluster is called.

use super::credentials::concealed;
use super::record::entries;
use super::{CliDefaults, Described, Description, normalized};
use crate::diagnostic::{Report, Result, Span, Spanned};
use crate::import::refusal;
use crate::resolve::names;
use crate::yaml::Text;

/// Groups descriptions by their cluster's name, and joins those that come from the same source.
pub fn by_cluster(
    descriptions: Vec<Description>,
    cli_defaults: &CliDefaults,
    report: &mut Report,
) -> Described {
    let mut described = Described::new();
    for mut description in descriptions {
        if let Some(source) = &cli_defaults.source {
            description.source = source.clone();
        }
        let Some(name) = report.check(cluster_name(&description, cli_defaults.name.as_ref())) else {
            continue;
        };
        description.name = Some(name.clone());
        let known = described.entry(name).or_default();
        if let Some(same_source) = known.iter_mut().find(|known| known.source == description.source) {
            report.check(join(same_source, description));
        } else {
            known.push(description);
        }
    }
    described
}

/// Returns the cluster's name in the fleet, which is the stem of its file.
fn cluster_name(description: &Description, from_flag: Option<&Text>) -> Result<Text> {
    let help = "name it with --name, in at most 63 lower-case letters, digits and `-`";
    let refuse = |message: &str| refusal(message, concealed(description.place), help);
    let name = match (from_flag, &description.name) {
        (Some(name), _) => name.clone(),
        (None, Some(name)) if name.contains(['$', '{']) => {
            return Err(refuse("this cluster's name is a placeholder"));
        }
        (None, Some(name)) => normalized(name),
        (None, None) => return Err(refuse("this names no cluster: it has no `cluster_name`")),
    };
    names::check(names::Rule::Object("cluster"), &Spanned::new(name.clone(), Span::GENERATED))
        .map_err(|invalid| refuse(&invalid.message))?;
    Ok(name)
}

/// Adds more of the same source to a description, such as the outputs of a second Terraform state.
fn join(first: &mut Description, second: Description) -> Result<()> {
    if let Some(what) = disagreement(first, &second) {
        let name = first.name.as_deref().unwrap_or_default();
        let message = format!("two descriptions of `{name}` differ in {what}");
        let help = "if they are two clusters, import each with its own --name";
        return Err(
            refusal(message, concealed(second.place), help).also(concealed(first.place), "the other one")
        );
    }
    first.kubernetes = first.kubernetes.take().or(second.kubernetes);
    first.environment = first.environment.take().or(second.environment);
    first.tenant = first.tenant.take().or(second.tenant);
    first.registration = first.registration.take().or(second.registration);
    first.labels.extend(second.labels);
    first.facts.extend(second.facts);
    Ok(())
}

/// Names the first thing that both descriptions have, with different values.
fn disagreement(first: &Description, second: &Description) -> Option<String> {
    let first_keys = first.to_node();
    for (key, value) in entries(&second.to_node()) {
        if key.of(&first_keys).is_some_and(|other| *other != value) {
            return Some(format!("`{key}`"));
        }
    }
    if let (Some(one), Some(other)) = (&first.namespace, &second.namespace)
        && one != other
    {
        return Some("its namespace".to_owned());
    }
    if let (Some(one), Some(other)) = (&first.registration, &second.registration)
        && one != other
    {
        return Some("its address".to_owned());
    }
    None
}
