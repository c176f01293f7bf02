//! Output on the target that a publication would wrongly remove, or wrongly leave behind.

use std::collections::BTreeMap;

use super::record::Publication;
use super::sources::Sources;
use crate::change::output_tree::OutputPlan;
use crate::diagnostic::{Code, Diagnostic};
use crate::fleet::files::MARKER_FILE;
use crate::fleet::{Files, Fleet, LayerKind, RelPath};
use crate::git::Snapshot;
use crate::render::marker::Marker;
use crate::text::some_of;
use crate::yaml::Text;

/// Two fleets of one name would each take the other's clusters for deleted ones.
pub fn check_foreign_fleet(
    sources: &Sources<'_>,
    plan: &OutputPlan,
    earlier: &[Publication],
) -> Option<Diagnostic> {
    let repository = sources.repository.filter(|repository| !repository.is_shallow())?;
    let clusters: Vec<&Text> = earlier
        .iter()
        .filter(|last| last.record.source.is_some_and(|source| repository.commit_info(source).is_none()))
        .flat_map(|last| &last.clusters)
        .filter(|cluster| plan.removed_clusters.contains(*cluster))
        .collect();
    let message = format!(
        "the output of {} would be removed, but it was published from a commit that this repository lacks",
        some_of(&clusters, 3)
    );
    let help = "if it is another fleet's, give each fleet its own `name` in stackgen.yaml; if it is this one's, add --allow-destructive";
    (!clusters.is_empty()).then(|| Diagnostic::new(Code::ForeignFile, message).help(help))
}

/// The engines go on reading output that was published when its paths started in another folder.
/// The move is refused unless `may_move`, and what it leaves draws a warning from then on.
pub fn left_behind(
    fleet: &Fleet<'_>,
    held: &Snapshot<'_>,
    plan: &OutputPlan,
    may_move: bool,
) -> Vec<Diagnostic> {
    let folder = held.prefix();
    let root = RelPath::new(&"../".repeat(folder.parts().count()));
    let mut by_folder: BTreeMap<RelPath, Vec<Text>> = BTreeMap::new();
    for directory in held.outputs_anywhere() {
        // Reading every marker again is worth it only when a cluster seems to have no output.
        if plan.new_clusters.is_empty() && directory.below(folder).is_some() {
            continue;
        }
        let path = root.join(&directory).join(MARKER_FILE);
        let Some(Ok(Marker { header, .. })) =
            held.read(&path).ok().flatten().map(|bytes| Marker::parse(&path, &bytes))
        else {
            continue;
        };
        let start = directory.as_str().strip_suffix(header.directory.as_str()).map(RelPath::new);
        if let Some(start) = start.filter(|start| start != folder)
            && header.fleet == fleet.settings.fleet_name()
            && fleet.has_layer(LayerKind::Cluster, &header.cluster)
        {
            by_folder.entry(start).or_default().push(header.cluster);
        }
    }
    let describe = |(old, clusters): (RelPath, Vec<Text>)| {
        let is_refused = !may_move && clusters.iter().any(|cluster| plan.new_clusters.contains(cluster));
        let (code, help) = match is_refused {
            true => (
                Code::Destructive,
                format!(
                    "to keep the old place, set `gitops.path: {old}`; to move, add --allow-destructive, and bootstrap again"
                ),
            ),
            false => (
                Code::UnlistedOutput,
                "point the engines at the new place with `stackgen bootstrap`, then delete the old output"
                    .to_owned(),
            ),
        };
        let message = format!(
            "output paths now start at `{folder}`, but the branch holds this fleet's output below `{old}`, which stays live and is not updated"
        );
        Diagnostic::new(code, message)
            .help(format!("{help}; if it is another fleet's, give each fleet its own `name`"))
            .on_clusters(&clusters)
    };
    by_folder.into_iter().map(describe).collect()
}
