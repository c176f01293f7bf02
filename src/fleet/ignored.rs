//! This module warns of files that were probably meant as layers, and that are not read.

use super::files::is_litter;
use super::manifest::{is_manifest, looks_like_manifest};
use super::{Files, LayerKind, LayerSpec, Record, RelPath};
use crate::diagnostic::{Code, Diagnostic, Report};
use crate::yaml::{self, FileText};

pub const DEFAULTS_FILES: [&str; 2] = ["defaults.yaml", "defaults.yml"];

/// Projects keep files of these names in any folder.
const CONVENTIONAL_NAMES: &str = "readme owners owners_aliases codeowners license licence copying notice \
    authors maintainers contributing changelog todo makefile justfile dockerfile jenkinsfile tiltfile";
const OTHER_FORMATS: &str = "md markdown rst adoc html pdf png jpg jpeg gif svg drawio sh ps1 py nix tf \
    tfvars hcl cue jsonnet libsonnet rego jsonl csv pem crt key pub tgz gz zip";
/// Someone who gives a layer one of these endings means it not to be read.
const SET_ASIDE: &str = "bak backup orig rej old off disabled example sample dist tmpl tpl template j2";

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub fn is_yaml_extension(extension: &str) -> bool {
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

/// Returns whether the name alone shows that this is neither a layer nor a folder of layers.
pub fn is_plainly_no_layer(name: &str) -> bool {
    let is_other_file = match name.rsplit_once('.') {
        Some((stem, "txt")) => is_among(stem, CONVENTIONAL_NAMES),
        Some((_, extension)) => is_among(extension, OTHER_FORMATS) || is_among(extension, SET_ASIDE),
        None => is_among(name, CONVENTIONAL_NAMES),
    };
    is_other_file || is_litter(name) || name.starts_with('#')
}

/// Warns of each of `ignored`, of those of `unread` that seem to be layers, and of near misses at the root.
pub fn warn(files: &dyn Files, ignored: &[RelPath], unread: &[RelPath], report: &mut Report) {
    let mut found = ignored.to_vec();
    for path in unread {
        if has_data_extension(path.name()) || holds_layer(files, path) {
            found.push(path.clone());
        }
    }
    found.extend(misplaced(files, report));
    for path in found {
        let message = format!("{path} is not read as what it seems to be");
        report.push(Diagnostic::new(Code::IgnoredFile, message).in_file(path).help(
            "layers are defaults.yaml and the .yaml or .yml files (which may hold JSON) in stacks/, \
             environments/, tenants/, profiles/ and clusters/; a minor's stack is stacks/1.30.yaml, and a \
             revision is stacks/revisions/1.30-r1/stack.yaml; other data goes below a folder named `files`",
        ));
    }
}

/// Returns whether the name ends in `.json`, or has `.yaml` anywhere, as `c2.yaml.txt` does.
fn has_data_extension(name: &str) -> bool {
    let mut extensions = name.split('.').skip(1).map(str::trim);
    name.to_lowercase().ends_with(".json") || extensions.any(is_yaml_extension)
}

/// Returns whether the file is a YAML map in which most keys are a layer's.
fn holds_layer(files: &dyn Files, path: &RelPath) -> bool {
    let Some(bytes) = files.peek(path) else { return false };
    let parsed = FileText::decode(path.as_str(), &bytes, false).and_then(|text| yaml::parse(&text));
    let Ok(node) = parsed else { return false };
    let known = node.entries().iter().filter(|entry| LayerSpec::canonical(&entry.key).is_some()).count();
    known * 2 > node.entries().len()
        && !is_manifest(node.written_at(&["apiVersion"]), |key| node.get(key).is_some())
}

/// Returns whether two names differ at most by their case and a plural's `s`.
fn is_like(name: &str, right: &str) -> bool {
    name.to_lowercase().trim_end_matches('s') == right.trim_end_matches('s')
}

/// Returns the files at the root that miss being `defaults.yaml`, and those in folders such as `Profile/`.
fn misplaced(files: &dyn Files, report: &mut Report) -> Vec<RelPath> {
    let mut near_folders = Vec::new();
    let mut note_folder = |folder: &RelPath| {
        let rights = LayerKind::IN_FOLDERS.map(LayerKind::folder);
        if rights.iter().any(|right| folder.as_str() != *right && is_like(folder.as_str(), right)) {
            near_folders.push(folder.clone());
        }
        false
    };
    let mut found = report.check(files.walk(&RelPath::default(), &mut note_folder)).unwrap_or_default();
    found.retain(|path| misses_defaults(files, path));
    for folder in near_folders {
        // The folder is no part of the fleet, so it is no error if it cannot be listed.
        for path in files.walk(&folder, &mut |_| false).unwrap_or_default() {
            let extension = path.name().rsplit_once('.').map_or("", |(_, extension)| extension);
            if is_yaml_extension(extension) && !path.name().starts_with('.') && !holds_manifest(files, &path)
            {
                found.push(path);
            }
        }
    }
    found
}

fn misses_defaults(files: &dyn Files, path: &RelPath) -> bool {
    let name = path.name();
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    if DEFAULTS_FILES.contains(&name) || !is_like(stem.trim(), "defaults") || is_plainly_no_layer(name) {
        return false;
    }
    let mut extensions = ending.split('.').map(str::trim);
    if extensions.next().is_some_and(is_yaml_extension) {
        return !holds_manifest(files, path);
    }
    // `default.json` is a shared preset of Renovate, whose keys include `extends` and `labels`.
    name != "default.json" && (name.eq_ignore_ascii_case("defaults.json") || holds_layer(files, path))
}

fn holds_manifest(files: &dyn Files, path: &RelPath) -> bool {
    files.peek(path).is_some_and(|bytes| looks_like_manifest(&bytes))
}
