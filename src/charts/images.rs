//! This module finds the container images in what the user's `helm template` prints.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::{Contents, Fetched};
use crate::diagnostic::secrets::mask;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fleet::RelPath;
use crate::program;
use crate::text::{lossy, shortened};
use crate::yaml::{self, Node};

/// An `Installation` is everything besides the chart that `helm template` is told.
pub struct Installation<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    pub kubernetes: &'a str,
    pub values: &'a str,
}

/// Renders a chart with Helm, and returns the images that it names.
pub fn of_chart(chart: &Fetched, installation: &Installation<'_>) -> Result<BTreeSet<String>> {
    let output = template(chart, installation).map_err(|error| {
        Diagnostic::new(Code::Helm, format!("cannot run `helm template`: {error}"))
            .help("install Helm, and put it on PATH")
    })?;
    if !output.status.success() {
        let said = shortened(&mask(lossy(&output.stderr).trim()), 1000);
        return Err(Diagnostic::new(
            Code::Helm,
            format!("`helm template` fails for {}: {said}", installation.release),
        )
        .help("mend the values; the engine would fail alike"));
    }
    in_manifests(&lossy(&output.stdout))
}

fn template(chart: &Fetched, installation: &Installation<'_>) -> io::Result<std::process::Output> {
    let folder = tempfile::tempdir()?;
    let values = folder.path().join("values.yaml");
    fs::write(&values, installation.values)?;
    let path = write_chart(&chart.contents, folder.path())?;
    let Installation { release, namespace, kubernetes, .. } = *installation;
    let mut helm = Command::new("helm");
    helm.args(["template", release])
        .arg(path)
        .args(["--namespace", namespace, "--kube-version", kubernetes, "--skip-tests", "--values"])
        .arg(values);
    // A chart from git may leave its subcharts to be downloaded, which the engines do too.
    if matches!(chart.contents, Contents::Files(_)) {
        helm.arg("--dependency-update");
    }
    program::run(&mut helm, &[])
}

/// Writes a chart into `folder`, and returns the path to give to Helm.
fn write_chart(contents: &Contents, folder: &Path) -> io::Result<PathBuf> {
    match contents {
        Contents::Archive(archive) => {
            let path = folder.join("chart.tgz");
            fs::write(&path, archive)?;
            Ok(path)
        }
        Contents::Files(files) => {
            let path = folder.join("chart");
            for (name, bytes) in files {
                if RelPath::portable(name).is_none_or(|name| name.leaves_root()) {
                    continue;
                }
                let file = path.join(name);
                fs::create_dir_all(file.parent().unwrap_or(&path))?;
                fs::write(&file, bytes)?;
            }
            Ok(path)
        }
    }
}

fn in_manifests(text: &str) -> Result<BTreeSet<String>> {
    let mut images = BTreeSet::new();
    // Helm starts each document with this line. They are read leniently, since charts print duplicate keys.
    for document in text.split("\n---\n") {
        let object = yaml::parse_as_helm(yaml::Input::transient("", document)).map_err(|problem| {
            Diagnostic::new(
                Code::Helm,
                format!("what `helm template` prints cannot be read: {}", problem.message),
            )
            .help("run `helm template` on this chart, and look for its images by hand")
        })?;
        images.extend(in_object(&object));
    }
    Ok(images)
}

/// Returns the images in `image` fields, and those that a flag, a variable or an embedded file names in full.
pub fn in_object(object: &Node) -> BTreeSet<String> {
    let mut images = BTreeSet::new();
    // The descriptions in a CRD are full of examples.
    if object.written_at(&["kind"]) == Some("CustomResourceDefinition") {
        return images;
    }
    object.walk(&mut |_, node| {
        let name = node.written_at(&["name"]);
        // Outside a container, a bare word is one part of a reference, which an operator puts together.
        let field = node.written_at(&["image"]).filter(|image| name.is_some() || image.contains(['/', ':']));
        let variable = node
            .written_at(&["value"])
            .filter(|value| name.is_some_and(speaks_of_image) && has_tag(value) && value.contains('/'));
        let embedded = node.as_string().into_iter().flat_map(str::lines).filter_map(in_setting);
        images.extend(field.into_iter().chain(variable).chain(embedded).filter_map(qualified));
    });
    images
}

fn speaks_of_image(name: &str) -> bool {
    name.to_lowercase().contains("image")
}

fn has_tag(image: &str) -> bool {
    image.rsplit('/').next().is_some_and(|name| name.contains([':', '@']))
}

/// Returns the image in a line such as `--flag=IMAGE` or `image: IMAGE`.
fn in_setting(line: &str) -> Option<&str> {
    let (key, value) = line.trim_start().trim_start_matches("- ").split_once([':', '='])?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'', ',']);
    let has_registry = value.split_once('/').is_some_and(|(host, _)| host.contains('.'));
    let is_named = speaks_of_image(key) && (value.contains('/') || key.trim_matches('"') == "image");
    (!key.contains(' ') && has_tag(value) && (is_named || key.starts_with("--") && has_registry))
        .then_some(value)
}

/// Writes an image as skopeo needs it: with its registry, and with a tag or a digest but not both.
fn qualified(image: &str) -> Option<String> {
    let image = image.trim();
    let is_reference = image.starts_with(|c: char| c.is_ascii_alphanumeric())
        && image.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte));
    // Istio's gateways say `auto`, and get their image from a webhook.
    if !is_reference || image.contains("://") || matches!(image, "auto" | "true" | "false") {
        return None;
    }
    let (registry, rest) = image
        .split_once('/')
        .filter(|(first, _)| first.contains(['.', ':']) || *first == "localhost")
        .unwrap_or(("docker.io", image));
    let (name, version) = rest.split_at(rest.find([':', '@']).unwrap_or(rest.len()));
    let library = if registry == "docker.io" && !name.contains('/') { "library/" } else { "" };
    let version = match version.find('@') {
        Some(digest) => &version[digest..],
        None if version.is_empty() => ":latest",
        None => version,
    };
    Some(format!("{registry}/{library}{name}{version}"))
}
