//! A marker is the file that says that stackgen generated a directory. It lists what stackgen may replace
//! there, and what the engine has installed from it. It is stored as JSON Lines, so that git merges it
//! addon by addon.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Engine, Layout, OnRemove, Phase, RelPath};
use crate::resolve::{Addon, ObjectId};
use crate::yaml::{Node, Text};

/// This is the version of the marker format that this build writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

/// A `Marker` records whose output a directory is, which addons it installs and which files it holds.
#[derive(Clone, Debug)]
pub struct Marker {
    pub header: Header,
    pub addons: Vec<Installed>,
    pub files: Vec<RelPath>,
}

/// The `Header` is a marker's first line, which says what fleet, cluster and engine the output is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub fleet: Text,
    pub cluster: Text,
    /// The output was written to this directory, which tells it from a copy.
    pub directory: Text,
    pub engine: Engine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hub: Option<Text>,
    /// The ApplicationSet, or Flux's Kustomizations, are in this namespace.
    pub namespace: Text,
    /// The layout is left out when it is the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
    /// The hub knows the cluster by this: the server of its `connection`, or its `kubeConfig`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<Text>,
    /// The cluster would fall into this cluster class if its file were deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Text>,
}

/// An `Installed` records where one addon's releases and resources are installed. Comparing two of them
/// shows whether a change would delete or reinstall something.
///
/// There is one in memory for each addon of each cluster, so parts that are seldom set are boxed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub name: Text,
    pub on_remove: OnRemove,
    pub namespace: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<Text>,
    /// Under Flux, this names the addon's Kustomization, unless that has the addon's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kustomization: Option<Text>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<InstalledRelease>,
    /// Only a Kustomize addon has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kustomize: Option<Box<InstalledFolder>>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub resources: Box<[InstalledObject]>,
    /// Under Flux, the addon waits for these addons, whose releases may serve its resources' finalizers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<Text>,
    /// In a hub's output, these cluster classes install the addon in this way. An addon has one line for
    /// each way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Text>,
    /// Argo CD would run these hooks on deleting a kept addon's Application. `None` means that it is not
    /// known whether there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_hooks: Option<Vec<Text>>,
    /// This is true if all of the addon's charts are in the fleet, so that its hooks are known without a lock.
    #[serde(skip)]
    pub needs_no_lock: bool,
    /// This says which Secrets of each class get an Application. It is stored only beside delete hooks.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub selected: BTreeMap<Text, Selection>,
}

/// A `Selection` says which Secrets of a cluster class get an addon, and how their Applications are named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// These Secrets have the addon on without an `enable_` label.
    pub enabled: Share,
    /// These Secrets never get it, since their platform provides it.
    pub provided: Share,
    /// This is a digest of the expression that names the Application.
    pub application: Text,
}

impl Selection {
    pub fn may_be_on(&self) -> bool {
        self.enabled != Share::None && self.provided != Share::All
    }
}

/// A `Share` is a part of the Secrets of a cluster class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Share {
    None,
    /// These are the Secrets that pass the test with this digest.
    Some(Text),
    All,
}

impl Share {
    /// Returns whether every Secret of this share is sure to be in the other.
    pub fn implies(&self, other: &Self) -> bool {
        self == other || *self == Self::None || *other == Self::All
    }
}

/// A `Fate` is what happens to an addon on its cluster when it leaves the output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Stays,
    /// It stays unless it has delete hooks, and that is not known.
    MayStay,
    RunsDeleteHooks,
    Uninstalled,
}

/// An `InstalledFolder` holds the options by which an engine moves or renames the objects of a Kustomize folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstalledFolder {
    /// Under Flux, the Kustomization of this name builds the folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kustomization: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_prefix: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name_suffix: Option<Text>,
}

/// An `InstalledRelease` identifies one Helm release of an addon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstalledRelease {
    /// This names the extra chart, and is `None` for the addon's own chart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Text>,
    pub name: Text,
    pub namespace: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flux: Option<Box<FluxRelease>>,
}

/// A `FluxRelease` holds the further fields whose change makes Flux uninstall a release.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FluxRelease {
    /// This identifies the HelmRelease, as `namespace/name`.
    pub helm_release: Text,
    pub chart: Text,
    pub storage_namespace: Text,
    /// This is not stored, since the output's objects say it. It is `None` until those are read.
    #[serde(skip)]
    pub origin: Option<ChartOrigin>,
}

/// A release stays the same one when its chart comes from elsewhere.
impl PartialEq for FluxRelease {
    fn eq(&self, other: &Self) -> bool {
        self.helm_release == other.helm_release
            && self.chart == other.chart
            && self.storage_namespace == other.storage_namespace
    }
}

/// A `ChartOrigin` holds what tells two charts of one name apart.
#[derive(Clone, Debug)]
pub struct ChartOrigin {
    /// These are the addresses of its repository, without a scheme. A local chart's is empty.
    pub repositories: Vec<Text>,
    /// The version has neither a leading `v` nor build metadata.
    pub version: Text,
}

impl ChartOrigin {
    /// Reads a HelmRelease and the source that it refers to.
    pub fn of(helm_release: &Node, source: Option<&Node>) -> Self {
        let spec = source.and_then(|source| source.get("spec"));
        let mut url = spec.and_then(|spec| spec.written_at(&["url"])).unwrap_or_default();
        if helm_release.get_path(&["spec", "chartRef"]).is_some() {
            // An OCIRepository's address ends in the chart's name.
            url = url.rsplit_once('/').map_or(url, |(registry, _)| registry);
        }
        let reference = spec.and_then(|spec| spec.get("ref")?.entries().first()?.value.as_written());
        let version = helm_release.written_at(&["spec", "chart", "spec", "version"]).or(reference);
        let version = version.unwrap_or_default().trim_start_matches('v').split(['+', '_']).next();
        let mut origin = Self { repositories: Vec::new(), version: version.unwrap_or_default().into() };
        origin.add_repository(url);
        origin
    }

    pub fn add_repository(&mut self, url: &str) {
        let address = url.split_once("://").map_or(url, |(_, address)| address);
        let address = address.split_once('@').map_or(address, |(_, without_user)| without_user);
        self.repositories.push(address.trim_end_matches('/').trim_end_matches(".git").into());
    }
}

/// An `InstalledObject` identifies one object of an addon's `resources`, and the phase that applies it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledObject {
    #[serde(flatten)]
    pub id: ObjectId,
    pub phase: Phase,
}

/// A `Line` is one line of a marker. It is generic so that writing can borrow what reading owns.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line<H, A, F> {
    Output(H),
    Addon(A),
    File(F),
}

impl Installed {
    pub(super) fn new(addon: &Addon, releases: Vec<InstalledRelease>) -> Self {
        let mut resources = Vec::new();
        for resource in &addon.resources {
            // A hook with a generated name is a new object in each sync.
            for object in resource.objects.iter().filter(|object| !object.has_generated_name()) {
                resources.push(InstalledObject { id: object.id.clone(), phase: resource.phase });
            }
        }
        Self {
            name: addon.name.value.clone(),
            on_remove: addon.on_remove,
            namespace: addon.namespace.value.clone(),
            application: None,
            destination: None,
            kustomization: None,
            releases,
            kustomize: None,
            resources: resources.into(),
            depends_on: Vec::new(),
            classes: Vec::new(),
            delete_hooks: None,
            needs_no_lock: false,
            selected: BTreeMap::new(),
        }
    }

    pub fn has_delete_hooks(&self) -> bool {
        self.delete_hooks.as_ref().is_some_and(|hooks| !hooks.is_empty())
    }

    pub fn fate(&self, engine: Engine) -> Fate {
        match (self.on_remove, engine, &self.delete_hooks) {
            (OnRemove::Delete, ..) => Fate::Uninstalled,
            (OnRemove::Keep, Engine::Flux, _) => Fate::Stays,
            (OnRemove::Keep, Engine::Argocd, None) => Fate::MayStay,
            (OnRemove::Keep, Engine::Argocd, Some(hooks)) if hooks.is_empty() => Fate::Stays,
            (OnRemove::Keep, Engine::Argocd, Some(_)) => Fate::RunsDeleteHooks,
        }
    }
}

impl Marker {
    pub fn addon(&self, name: &str) -> Option<&Installed> {
        self.addons.iter().find(|addon| addon.name == name)
    }

    /// Returns the marker as it is stored in place of `previous`.
    ///
    /// An addon whose chart is not in the lock keeps the delete hooks that it was last known to have.
    pub fn succeeding(&self, previous: Option<&Self>) -> Cow<'_, Self> {
        let earlier = previous.filter(|previous| previous.header.cluster == self.header.cluster);
        let hooked =
            earlier.iter().flat_map(|earlier| &earlier.addons).filter(|addon| addon.has_delete_hooks());
        if hooked.clone().next().is_none() && self.addons.iter().all(|addon| addon.selected.is_empty()) {
            return Cow::Borrowed(self);
        }
        let mut marker = self.clone();
        for addon in &mut marker.addons {
            if addon.fate(self.header.engine) == Fate::MayStay {
                let shares_class =
                    |other: &Installed| other.classes.iter().any(|class| addon.classes.contains(class));
                let is_same = |other: &&Installed| {
                    other.name == addon.name && (addon.classes.is_empty() || shares_class(other))
                };
                addon.delete_hooks =
                    hooked.clone().find(is_same).and_then(|other| other.delete_hooks.clone());
            }
            if !addon.has_delete_hooks() {
                addon.selected.clear();
            }
        }
        Cow::Owned(marker)
    }

    /// Returns whether this differs from a marker of the first release only by saying that addons which need
    /// no lock have no delete hooks. That alone does not make an output stale.
    pub fn only_restates(&self, previous: &Self) -> bool {
        let mut silent = self.clone();
        for addon in silent.addons.iter_mut().filter(|addon| addon.needs_no_lock && !addon.has_delete_hooks())
        {
            addon.delete_hooks = None;
        }
        let bytes = previous.to_bytes();
        silent.to_bytes() == bytes && self.to_bytes() != bytes
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.to_bytes_with(&[])
    }

    /// Writes the marker. It also lists `kept`, which an earlier write generated and this one leaves in place.
    pub fn to_bytes_with(&self, kept: &[RelPath]) -> Vec<u8> {
        let mut lines = vec![Line::Output(&self.header)];
        lines.extend(self.addons.iter().map(Line::Addon));
        lines.extend(self.files.iter().chain(kept).map(Line::File));
        let mut bytes = Vec::with_capacity(256 * lines.len());
        for line in lines {
            serde_json::to_writer(&mut bytes, &line)
                .expect("strings and numbers always serialise into memory");
            bytes.push(b'\n');
        }
        bytes
    }

    /// Reads a marker. A line that cannot be read is an error, and so is a path outside the directory.
    pub fn parse(path: &RelPath, bytes: &[u8]) -> Result<Self> {
        let text = crate::text::exact(bytes).ok_or_else(|| damaged(path, 1))?;
        let mut lines = text.as_bytes().trim_ascii_end().split(|byte| *byte == b'\n').zip(1..);
        let first = lines.next().map_or(&[][..], |(line, _)| line);
        reject_newer_format(path, first)?;
        let read = |line| serde_json::from_slice::<Line<Header, Installed, Text>>(line);
        let Ok(Line::Output(header)) = read(first) else { return Err(damaged(path, 1)) };
        let mut marker = Self { header, addons: Vec::new(), files: Vec::new() };
        for (line, number) in lines {
            match read(line) {
                Ok(Line::Addon(addon)) => marker.addons.push(addon),
                Ok(Line::File(file)) => {
                    let file = RelPath::portable(&file).filter(is_inside_output);
                    marker.files.push(file.ok_or_else(|| damaged(path, number))?);
                }
                _ if line.trim_ascii().is_empty() => {}
                _ => return Err(damaged(path, number)),
            }
        }
        Ok(marker)
    }
}

/// Reads only `format` from the header, since a newer version may have changed its other fields.
fn reject_newer_format(path: &RelPath, first_line: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct FormatOnly {
        format: u32,
    }
    if let Ok(Line::<FormatOnly, (), ()>::Output(header)) = serde_json::from_slice(first_line)
        && header.format > FORMAT
    {
        let message = format!("{path} was written by a newer stackgen");
        return Err(Diagnostic::new(Code::FormatVersion, message).in_file(path).help("upgrade stackgen"));
    }
    Ok(())
}

fn is_inside_output(file: &RelPath) -> bool {
    !file.is_root() && !file.leaves_root() && !file.enters_git()
}

fn damaged(path: &RelPath, line: usize) -> Diagnostic {
    let message =
        format!("line {line} of {path} is damaged, so stackgen cannot tell what it generated there");
    let help =
        "restore it from git (after a merge conflict, take the side that is deployed), and render again";
    Diagnostic::new(Code::ForeignFile, message).in_file(path).help(help)
}

#[cfg(test)]
mod tests {
    use super::{Marker, RelPath};
    use crate::random::for_mutated_bytes;

    const MARKER: &str = concat!(
        r#"{"output":{"format":1,"fleet":"f","cluster":"c","directory":"c","engine":"flux","namespace":"n"}}"#,
        "\n",
        r#"{"addon":{"name":"a","onRemove":"keep","namespace":"a","releases":[{"name":"a","namespace":"a"}]}}"#,
        "\n{\"file\":\"sync.yaml\"}\n{\"file\":\"some/folder/of/an/addon/release.yaml\"}\n",
    );

    #[test]
    fn a_damaged_marker_is_refused_or_lists_only_its_own_folder() {
        let read = |bytes: &[u8]| Marker::parse(&RelPath::new("marker"), bytes);
        assert_eq!(read(MARKER.as_bytes()).unwrap().files.len(), 2);
        for_mutated_bytes(1000, &[MARKER], "../|/../../../../../|/.git/|/|\\\\|\"|\n|\r\n|é", &|bytes| {
            let Ok(marker) = read(bytes) else { return };
            assert!(marker.files.iter().flat_map(RelPath::parts).all(|part| !matches!(part, ".." | ".git")));
            assert_eq!(read(&marker.to_bytes()).unwrap().to_bytes(), marker.to_bytes());
        });
    }
}
