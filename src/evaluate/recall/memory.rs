//! This module holds what is remembered between runs, and tells which clusters it still holds for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Print;
use super::finding::Finding;
use super::trace::{Question, Recorder, Trace, Version};
use crate::fleet::chart::lock::LOCK_FILE;
use crate::fleet::files::OUTPUT_FOLDER;
use crate::fleet::{Fleet, LayerKind, RelPath, cluster_of_file};
use crate::parallel;
use crate::yaml::Text;

/// A `Memory` describes the last run that found no error.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// This sums up what the run found about the fleet as a whole.
    pub summary: Print,
    circumstances: Print,
    trace: Trace,
    /// Clusters refer to these two by position, since most share them.
    inputs: Vec<String>,
    pub(super) trait_sets: Vec<BTreeSet<Print>>,
    /// They are in the order of their names.
    clusters: Vec<Remembered>,
}

/// `Remembered` is what the memory holds of one cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remembered {
    pub name: Text,
    own_files: Print,
    pub folder: Option<OutputFolder>,
    inputs: Vec<usize>,
    pub(super) traits: usize,
    pub(super) claims: Vec<Print>,
}

/// An `OutputFolder` is the folder around a cluster's output.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutputFolder {
    pub path: String,
    /// This is the digest of all in it.
    contents: Print,
}

impl OutputFolder {
    fn of(path: &RelPath, version: Version<'_>) -> Option<Self> {
        Some(Self { path: path.as_str().to_owned(), contents: (version.identify)(path)? })
    }

    fn is_same_in(&self, version: Version<'_>) -> bool {
        (version.identify)(&RelPath::new(&self.path)) == Some(self.contents)
    }
}

/// `Recalled` lists the remembered clusters whose inputs are the same now.
pub struct Recalled<'m> {
    pub memory: &'m Memory,
    pub clusters: Vec<&'m Remembered>,
}

/// Returns the digest of the files that could be a cluster's, with their paths.
fn own_files(fleet: &Fleet<'_>, version: Version<'_>, name: &str) -> Option<Print> {
    match fleet.paths_of(LayerKind::Cluster, name) {
        [path] => Some(Print::of((path, (version.identify)(path)?))),
        _ => None,
    }
}

/// Returns the digest of what concerns all clusters, and can change although no file that they read does.
fn circumstances(fleet: &Fleet<'_>) -> Print {
    let exceptions = fleet.settings.rules.iter().flat_map(|rule| &rule.exceptions);
    let ended = Vec::from_iter(exceptions.map(|exception| exception.ended().is_some()));
    // With a file of EKS Anywhere, this path depends on whether the cluster that it describes is declared.
    let output_path = fleet.settings.cluster_config_path.as_ref().map(|path| path.as_str());
    Print::of((fleet.files.prefix(), fleet.is_foreseen, ended, output_path))
}

/// Returns whether a path was asked about to compare the output in one of `folders`.
fn belongs_to_output(path: &str, folders: &HashSet<String>) -> bool {
    let mut splits = path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
    splits.any(|(folder, inner)| {
        let is_compared = inner == "kustomization.yaml" || inner.split('/').next() == Some(OUTPUT_FOLDER);
        is_compared && folders.contains(folder)
    })
}

impl Memory {
    /// Returns the clusters that are as they were in each of these versions of a fleet.
    pub fn recall(&self, versions: &[(&Fleet<'_>, Version<'_>)]) -> Recalled<'_> {
        let mut recalled = Recalled { memory: self, clusters: Vec::new() };
        let Some(changed) = self.changed_inputs(versions) else { return recalled };
        let is_same = |cluster: &Remembered| {
            let has_same_files = |(fleet, version): &(&Fleet<'_>, Version<'_>)| {
                own_files(fleet, *version, &cluster.name) == Some(cluster.own_files)
                    && cluster.folder.as_ref().is_none_or(|folder| folder.is_same_in(*version))
            };
            !cluster.inputs.iter().any(|input| changed.contains(input)) && versions.iter().all(has_same_files)
        };
        recalled.clusters =
            parallel::filter_map(&self.clusters, |cluster| is_same(cluster).then_some(cluster));
        recalled
    }

    /// Returns the positions of the inputs that have changed, or `None` if a change may concern any cluster.
    fn changed_inputs(&self, versions: &[(&Fleet<'_>, Version<'_>)]) -> Option<HashSet<usize>> {
        if versions.iter().any(|(fleet, _)| circumstances(fleet) != self.circumstances) {
            return None;
        }
        let differs = |((path, question), answer): &(&(String, Question), &Option<Print>)| {
            let path = RelPath::new(path);
            answer.is_none()
                || versions.iter().any(|(_, version)| version.answer(&path, question) != **answer)
        };
        let positions: BTreeMap<&String, usize> = self.inputs.iter().zip(0..).collect();
        let position = |((path, question), _): (&(String, Question), _)| {
            // The lock and the revisions are also read for clusters whose output does not come from them.
            let is_read_by_all =
                path.starts_with(LOCK_FILE) || path.starts_with(LayerKind::Revision.folder());
            let is_narrow = *question == Question::Contents && !is_read_by_all;
            positions.get(path).copied().filter(|_| is_narrow)
        };
        // The first change that may concern any cluster ends the search.
        let changes = parallel::try_map(&self.trace, |asked| {
            if differs(&asked) { position(asked).map(Some).ok_or(()) } else { Ok(None) }
        });
        let mut changed: HashSet<usize> = changes.ok()?.into_iter().flatten().collect();
        // A second file with the name of a cluster breaks the clusters that extend it.
        let has_twin = |path: &str| {
            cluster_of_file(&RelPath::new(path)).is_some_and(|name| {
                versions.iter().any(|(fleet, _)| fleet.paths_of(LayerKind::Cluster, name).len() > 1)
            })
        };
        changed.extend(positions.into_iter().filter(|(path, _)| has_twin(path)).map(|(_, at)| at));
        Some(changed)
    }

    pub fn cluster_count(&self) -> usize {
        self.clusters.len()
    }

    /// Returns the bytes to store. `key` stands for all besides the files that decides a run's result.
    pub fn to_bytes(&self, key: Print) -> Vec<u8> {
        let mut bytes = postcard::to_stdvec(self).unwrap_or_default();
        bytes.extend(Print::of((key, &bytes[..])).0);
        bytes
    }

    /// Returns `None` if the bytes are damaged, or were stored with another key.
    pub fn from_bytes(bytes: &[u8], key: Print) -> Option<Self> {
        let (body, checksum) = bytes.split_last_chunk()?;
        (Print::of((key, body)).0 == *checksum).then(|| postcard::from_bytes(body).ok())?
    }
}

impl Recalled<'_> {
    /// Returns the memory of a run that passed over these clusters, and made `findings` about the others.
    pub fn updated(
        &self,
        findings: BTreeMap<Text, Finding>,
        summary: Print,
        fleet: &Fleet<'_>,
        recorder: &Recorder<'_>,
    ) -> Memory {
        let version = recorder.version;
        let mut inputs = IndexSet::new();
        let mut trait_sets = IndexSet::new();
        let mut trace = recorder.take_trace();
        let mut clusters = Vec::new();
        if !self.clusters.is_empty() {
            inputs.extend(self.memory.inputs.iter().cloned());
            trait_sets.extend(self.memory.trait_sets.iter().cloned());
            clusters.extend(self.clusters.iter().map(|cluster| (*cluster).clone()));
            for (path, question) in self.memory.trace.keys() {
                let answer = || version.answer(&RelPath::new(path), question);
                trace.entry((path.clone(), question.clone())).or_insert_with(answer);
            }
        }
        let mut folders: HashSet<String> =
            clusters.iter().filter_map(|cluster| Some(cluster.folder.clone()?.path)).collect();
        for (name, finding) in findings {
            folders.extend(finding.folder.as_ref().map(|path| path.as_str().to_owned()));
            let folder = finding.folder.as_ref().and_then(|path| OutputFolder::of(path, version));
            if finding.is_particular || folder.is_some() != finding.folder.is_some() {
                continue;
            }
            let Some(own_files) = own_files(fleet, version, &name) else { continue };
            let own_paths = fleet.paths_of(LayerKind::Cluster, &name);
            let others = finding.inputs.iter().filter(|path| !own_paths.contains(path));
            clusters.push(Remembered {
                inputs: others.map(|path| inputs.insert_full(path.as_str().to_owned()).0).collect(),
                name,
                own_files,
                folder,
                traits: trait_sets.insert_full(finding.traits).0,
                claims: finding.claims,
            });
        }
        clusters.sort_by(|one, other| one.name.cmp(&other.name));

        // The next run compares each of these outputs either by its folder's digest or anew.
        trace.retain(|(path, question), _| {
            matches!(question, Question::Listing(_)) || !belongs_to_output(path, &folders)
        });
        for path in &inputs {
            let answer = || (version.identify)(&RelPath::new(path));
            trace.entry((path.clone(), Question::Contents)).or_insert_with(answer);
        }
        Memory {
            summary,
            circumstances: circumstances(fleet),
            trace,
            inputs: Vec::from_iter(inputs),
            trait_sets: Vec::from_iter(trait_sets),
            clusters,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::any;
    use proptest::sample::Index;

    use super::{Memory, Print};
    use crate::random::for_all;

    #[test]
    fn a_memory_with_any_byte_changed_or_cut_off_is_not_read() {
        let key = Print::of("key");
        let stored = Memory { inputs: vec!["defaults.yaml".to_owned()], ..Memory::default() }.to_bytes(key);
        assert!(Memory::from_bytes(&stored, key).is_some());
        for_all(200, (any::<Index>(), 1..=u8::MAX), |(place, flipped)| {
            let mut damaged = stored.clone();
            *place.get_mut(&mut damaged) ^= flipped;
            assert!(Memory::from_bytes(&damaged, key).is_none());
            assert!(Memory::from_bytes(&stored[..place.index(stored.len())], key).is_none());
        });
    }
}
