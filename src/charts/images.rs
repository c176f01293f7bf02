//! Finds the container images in what the user's `helm template` prints.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::{fs, io};

use super::{Contents, Fetched};
use crate::diagnostic::secrets::redact;
use crate::diagnostic::{Code, Diagnostic, Result, shortened};
use crate::fleet::RelPath;

pub struct Installation<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    pub kubernetes: &'a str,
    pub values: &'a str,
}

pub fn of_chart(chart: &Fetched, installation: &Installation<'_>) -> Result<BTreeSet<String>> {
    let output = template(chart, installation).map_err(|error| {
        Diagnostic::new(Code::Helm, format!("cannot run `helm template`: {error}"))
            .help("install Helm, and put it on PATH")
    })?;
    if !output.status.success() {
        let said = shortened(&redact(String::from_utf8_lossy(&output.stderr).trim(), []), 1000);
        return Err(Diagnostic::new(
            Code::Helm,
            format!("`helm template` fails for {}: {said}", installation.release),
        )
        .help("mend the values; the engine would fail alike"));
    }
    Ok(in_manifests(&String::from_utf8_lossy(&output.stdout)))
}

fn template(chart: &Fetched, installation: &Installation<'_>) -> io::Result<std::process::Output> {
    let folder = tempfile::tempdir()?;
    let (values, path) = (
        folder.path().join("values.yaml"),
        folder.path().join(if matches!(chart.contents, Contents::Archive(_)) {
            "chart.tgz"
        } else {
            "chart"
        }),
    );
    fs::write(&values, installation.values)?;
    match &chart.contents {
        Contents::Archive(archive) => fs::write(&path, archive)?,
        Contents::Files(files) => {
            for (name, bytes) in files
                .iter()
                .filter(|(name, _)| RelPath::portable(name).is_some_and(|name| !name.leaves_root()))
            {
                let file = path.join(name);
                file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, bytes))?;
            }
        }
    }
    let Installation { release, namespace, kubernetes, .. } = *installation;
    let mut helm = Command::new("helm");
    helm.args(["template", release])
        .arg(path)
        .args(["--namespace", namespace, "--kube-version", kubernetes, "--skip-tests", "--values"])
        .arg(values);
    // A chart from git may leave its subcharts to be downloaded, which the engines do too.
    helm.args(matches!(chart.contents, Contents::Files(_)).then_some("--dependency-update"));
    helm.stdin(Stdio::null()).output()
}

/// By lines, not as YAML: charts print duplicate keys, and also name images in flags and embedded files.
pub fn in_manifests(text: &str) -> BTreeSet<String> {
    let named = text.lines().filter_map(|line| {
        let line = line.trim_start_matches([' ', '-']).trim_start_matches(['"', '\'', '-']);
        let (key, value) = line.split_at(line.find([':', '='])?);
        let value = value[1..].split(" #").next()?.trim().trim_matches(['"', '\'', ',']);
        let is_field = key.trim_matches('"') == "image";
        let is_flag = line[key.len()..].starts_with('=')
            && !key.contains(' ')
            && key.to_lowercase().contains("image")
            && value.contains('/');
        (is_field || is_flag).then(|| qualified(value))?
    });
    named.collect()
}

/// With its registry and its tag, as skopeo needs it.
fn qualified(image: &str) -> Option<String> {
    let is_reference = image.starts_with(|c: char| c.is_ascii_alphanumeric())
        && image.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte));
    if !is_reference || image.contains("://") || matches!(image, "null" | "auto" | "true" | "false") {
        return None;
    }
    let registry = match image.split_once('/') {
        None => "docker.io/library/",
        Some((first, _)) if first.contains(['.', ':']) || first == "localhost" => "",
        Some(_) => "docker.io/",
    };
    let has_tag = image.rsplit('/').next()?.contains([':', '@']);
    Some(format!("{registry}{image}{}", if has_tag { "" } else { ":latest" }))
}
