//! This module finds the container images that an object names.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

/// An `Image` is a reference to a container image, with its registry spelt out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    /// This is the registry and the path, such as `docker.io/library/redis`.
    pub repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Image {
    fn parse(written: &str) -> Option<Self> {
        let written = written.trim();
        let is_reference = written.starts_with(|c: char| c.is_ascii_alphanumeric())
            && written.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte));
        // Istio's gateways say `auto`, and get their image from a webhook.
        if !is_reference || written.contains("://") || matches!(written, "auto" | "true" | "false") {
            return None;
        }
        let (registry, rest) = written
            .split_once('/')
            .filter(|(first, _)| first.contains(['.', ':']) || *first == "localhost")
            .unwrap_or(("docker.io", written));
        let (rest, digest) = split_off(rest, '@');
        let (name, mut tag) = split_off(rest, ':');
        if tag.is_none() && digest.is_none() {
            tag = Some("latest".to_owned());
        }
        let library = if registry == "docker.io" && !name.contains('/') { "library/" } else { "" };
        Some(Self { repository: format!("{registry}/{library}{name}"), tag, digest })
    }

    /// Returns the reference as skopeo needs it, with a tag or a digest but not both.
    pub fn for_copying(&self) -> String {
        match &self.digest {
            Some(digest) => format!("{}@{digest}", self.repository),
            None => self.to_string(),
        }
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<String>) {
    match text.split_once(separator) {
        Some((first, rest)) => (first, Some(rest.to_owned())),
        None => (text, None),
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.repository)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

/// Returns the images in `image` fields, and those that a flag, a variable or an embedded file names in full.
pub fn in_object(object: &Value) -> BTreeSet<Image> {
    let mut images = BTreeSet::new();
    // The descriptions in a CRD are full of examples, and nothing of a Secret's data may be printed.
    if !matches!(object["kind"].as_str(), Some("CustomResourceDefinition" | "Secret")) {
        collect(object, &mut images);
    }
    images
}

/// Returns each image of a container that is no reference, such as `${REGISTRY}/web`, as it is written.
pub fn malformed_in(value: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for key in ["containers", "initContainers", "ephemeralContainers"] {
        let images = value[key].as_array().into_iter().flatten().filter_map(|one| one["image"].as_str());
        let is_malformed = |image: &&str| !matches!(*image, "" | "auto") && Image::parse(image).is_none();
        found.extend(images.filter(is_malformed).map(str::to_owned));
    }
    found.extend(value.as_object().into_iter().flat_map(|map| map.values()).flat_map(malformed_in));
    found
}

fn collect(value: &Value, images: &mut BTreeSet<Image>) {
    match value {
        Value::String(text) => images.extend(text.lines().filter_map(in_setting).filter_map(Image::parse)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, images)),
        Value::Object(map) => {
            let name = value["name"].as_str();
            // Outside a container, a bare word is one part of a reference, which an operator puts together.
            let field = value["image"].as_str().filter(|image| name.is_some() || image.contains(['/', ':']));
            let variable = value["value"]
                .as_str()
                .filter(|value| name.is_some_and(speaks_of_image) && has_tag(value) && value.contains('/'));
            images.extend(field.into_iter().chain(variable).filter_map(Image::parse));
            map.values().for_each(|inner| collect(inner, images));
        }
        _ => {}
    }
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

#[cfg(test)]
mod tests {
    use super::Image;
    use crate::random::for_mutated;

    #[test]
    fn a_reference_that_is_spelt_out_names_the_same_image() {
        let corpus = ["redis", "team/app:1.2", "localhost:5000/a/b:v1@sha256:12ab"];
        for_mutated(500, &corpus, "/|:|@|.|docker.io/|localhost| |é", &|text| {
            let Some(image) = Image::parse(text) else { return };
            assert_eq!(Image::parse(&image.to_string()), Some(image));
        });
    }
}
