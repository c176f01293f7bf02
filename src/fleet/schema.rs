//! This module makes JSON Schemas for editors, from the same declarations that read the files.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::record::Record;
use super::{LayerKind, Settings};

/// Each kind of file that people write has a schema, and so do revisions.
pub const KINDS: [LayerKind; 8] = [
    LayerKind::Settings,
    LayerKind::Stack,
    LayerKind::Revision,
    LayerKind::Defaults,
    LayerKind::Environment,
    LayerKind::Tenant,
    LayerKind::Profile,
    LayerKind::Cluster,
];

/// Returns a kind's schema in draft 7, the newest that every editor's YAML plugin takes.
pub fn of(kind: LayerKind) -> Value {
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut body = match kind {
        LayerKind::Settings => Settings::schema_of_some(&|_| true, &mut generator),
        _ => kind.schema(&mut generator),
    };
    match kind {
        LayerKind::Settings => {
            body.insert("required".to_owned(), json!(["apiVersion"]));
        }
        LayerKind::Cluster => {
            body.insert(
                "anyOf".to_owned(),
                json!([{"required": ["kubernetesVersion"]}, {"required": ["extends"]}]),
            );
        }
        _ => {}
    }
    let mut schema = serde_json::Map::new();
    schema.insert("$schema".to_owned(), "http://json-schema.org/draft-07/schema#".into());
    schema.insert("title".to_owned(), format!("stackgen {}", kind.noun()).into());
    schema.insert("description".to_owned(), description(kind).into());
    schema.extend(body.as_object().cloned().unwrap_or_default());
    schema.insert("definitions".to_owned(), generator.take_definitions(false).into());
    schema.into()
}

fn description(kind: LayerKind) -> &'static str {
    match kind {
        LayerKind::Settings => "stackgen.yaml: the settings that mark a fleet's root.",
        LayerKind::Builtin | LayerKind::Stack => {
            "A file in stacks/: the addons of a Kubernetes minor, or a part that stacks extend."
        }
        LayerKind::Revision => "A revision: a frozen copy of a stack, in stacks/revisions/.",
        LayerKind::Defaults => "defaults.yaml: overrides for every cluster.",
        LayerKind::Environment => {
            "A file in environments/: overrides and pins for an environment's clusters."
        }
        LayerKind::Tenant => "A file in tenants/: overrides for a tenant's clusters.",
        LayerKind::Profile => "A file in profiles/: overrides for the clusters that match its `when`.",
        LayerKind::Cluster => "A file in clusters/: one cluster, named by the file.",
    }
}
