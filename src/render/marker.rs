//! The file that marks a directory as generated. It lists what stackgen may replace there, and what
//! the engine has installed from it. JSON Lines, so that git merges it addon by addon.

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::{Engine, Layout, OnRemove, Phase, RelPath};
use crate::resolve::{Addon, ObjectId};
use crate::yaml::Text;

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub struct Marker {
    pub header: Header,
    pub addons: Vec<Installed>,
    pub files: Vec<RelPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub fleet: Text,
    pub cluster: Text,
    /// Where it was written, which tells the output from a copy of it.
    pub directory: Text,
    pub engine: Engine,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hub: Option<Text>,
    /// Of the ApplicationSet, or of Flux's Kustomizations.
    pub namespace: Text,
    /// Left out for the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<Layout>,
    /// What the hub takes to be the cluster: the server of its `connection`, or its `kubeConfig`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<Text>,
    /// The class of Secrets that would serve the cluster if it had no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Text>,
}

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<InstalledRelease>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<InstalledObject>,
    /// In a hub's output, the classes of clusters without a file that get it so. An addon may have several lines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstalledRelease {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Text>,
    pub name: Text,
    pub namespace: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flux: Option<FluxRelease>,
}

/// What else makes Flux uninstall a release when it changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FluxRelease {
    /// `namespace/name`.
    pub helm_release: Text,
    pub chart: Text,
    pub storage_namespace: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InstalledObject {
    #[serde(flatten)]
    pub id: ObjectId,
    pub phase: Phase,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line<H, A, F> {
    Output(H),
    Addon(A),
    File(F),
}

impl Installed {
    pub(super) fn new(addon: &Addon, releases: Vec<InstalledRelease>) -> Self {
        let resources = addon.resources.iter().flat_map(|resource| {
            resource
                .objects
                .iter()
                .map(|object| InstalledObject { id: object.id.clone(), phase: resource.phase })
        });
        Self {
            name: addon.name.value.clone(),
            on_remove: addon.on_remove,
            namespace: addon.namespace.value.clone(),
            application: None,
            destination: None,
            releases,
            resources: resources.collect(),
            classes: Vec::new(),
        }
    }
}

impl Marker {
    pub fn addon(&self, name: &str) -> Option<&Installed> {
        self.addons.iter().find(|addon| addon.name == name)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let addons = self.addons.iter().map(Line::Addon);
        let lines =
            [Line::Output(&self.header)].into_iter().chain(addons).chain(self.files.iter().map(Line::File));
        let mut bytes = Vec::new();
        for line in lines {
            serde_json::to_writer(&mut bytes, &line)
                .expect("strings and numbers always serialise into memory");
            bytes.push(b'\n');
        }
        bytes
    }

    pub fn parse(path: &RelPath, bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |number: usize| {
            Diagnostic::new(Code::ForeignFile, format!("line {number} of {path} is damaged, so stackgen cannot tell what it generated there"))
                .in_file(path)
                .help("restore it from git (after a merge conflict, take the side that is deployed), and render again")
        };
        let mut lines = bytes.trim_ascii_end().split(|byte| *byte == b'\n').zip(1..);
        let first = lines.next().map_or(&[][..], |(line, _)| line);
        if let Ok(Line::<Version, (), ()>::Output(Version { format })) = serde_json::from_slice(first)
            && format > FORMAT
        {
            return Err(Diagnostic::new(
                Code::FormatVersion,
                format!("{path} was written by a newer stackgen"),
            )
            .in_file(path)
            .help("upgrade stackgen"));
        }
        let read = |line| serde_json::from_slice::<Line<Header, Installed, Text>>(line);
        let Ok(Line::Output(header)) = read(first) else { return Err(damaged(1)) };
        let mut marker = Self { header, addons: Vec::new(), files: Vec::new() };
        for (line, number) in lines {
            match read(line) {
                Ok(Line::Addon(addon)) => marker.addons.push(addon),
                Ok(Line::File(file)) => {
                    let is_inside =
                        |file: &RelPath| !file.is_root() && !file.leaves_root() && !file.enters_git();
                    marker
                        .files
                        .push(RelPath::portable(&file).filter(is_inside).ok_or_else(|| damaged(number))?);
                }
                _ => return Err(damaged(number)),
            }
        }
        Ok(marker)
    }
}
