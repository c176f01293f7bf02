//! Seeded: whatever the stack and the overrides, a cluster renders the same bytes on a revision as on
//! the stack that it was frozen from.

use fastrand::Rng;

use super::helpers::*;
use crate::support::{Fleet, SETTINGS};

const SEEDS: u64 = 14;
const SCALARS: &[&str] = &[
    "1.30",
    "'1.30'",
    "yes",
    "'yes'",
    "off",
    "012",
    "0x1F",
    "1e3",
    "1_000",
    "9007199254740993",
    "2024-01-01",
    "!!str 1.10",
    "null",
    "~",
    "''",
    "0",
    "false",
    "files/a",
    "\"two\\n lines\\n\"",
    "'{{ .Release.Name }}'",
    "'${{ cluster.name }}'",
    "'${{ addon.namespace }}'",
    "'${{ optional cluster.facts.f }}'",
    "'$${{ literal }}'",
];
const CONDITIONS: &[&str] = &[
    "{}",
    "{labels: {size: big}}",
    "{not: {labels: {size: big}}}",
    "{environment: prod}",
    "{environment: dev}",
    "{facts: {f: '*'}}",
    "{kubernetes: 1.30}",
    "{labels: {enable_one: 'true'}}",
];
/// What the first part defines. An override defines `late`, and may give `bare` a chart.
const DEFINITIONS: &str = "\
addons:
  one: {repoUrl: https://charts.example.com, version: 1.0.0, aliases: [uno], dependsOn: [platform]}
  two-b: {repoUrl: oci://registry.example.com, version: 2.0.0, enabled: false}
  local: {path: ../charts/a}
  bare: {resources: {own: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: bare}}}}}
";

struct Generator<'a> {
    rng: Rng,
    fleet: &'a Fleet,
    /// Of the layer being written. Files of one name lie in several.
    folder: &'static str,
    files: usize,
}

impl Generator<'_> {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.rng.usize(..choices.len())].to_owned()
    }

    /// A flow map with each of `keys` once in `odds`.
    fn map(&mut self, keys: &[&str], odds: u8, mut value: impl FnMut(&mut Self, &str) -> String) -> String {
        let mut chosen: Vec<&str> = keys.iter().copied().filter(|_| self.rng.u8(..odds) == 0).collect();
        self.rng.shuffle(&mut chosen);
        let entries: Vec<String> = chosen.iter().map(|key| format!("{key}: {}", value(self, key))).collect();
        format!("{{{}}}", entries.join(", "))
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> String) -> String {
        format!("[{}]", (0..self.rng.usize(..3)).map(|_| item(self)).collect::<Vec<_>>().join(", "))
    }

    fn values(&mut self, depth: u8) -> String {
        let list = self.pick(&["list", "list+", "list+"]);
        self.map(&["a", "b", "1.30", &list], 2, |this, key| match key {
            "list" | "list+" => this.list(|this| match this.rng.bool() {
                true => this.pick(SCALARS),
                false => {
                    let (name, key) = (this.pick(&["p", "q"]), this.pick(&["v", "w"]));
                    format!("{{name: {name}, {key}: {}}}", this.pick(SCALARS))
                }
            }),
            _ if depth > 0 && this.rng.bool() => this.values(depth - 1),
            _ => this.pick(SCALARS),
        })
    }

    fn file(&mut self, text: String) -> String {
        self.files += 1;
        let path = format!("files/{}.yaml", self.files);
        self.fleet.write(&format!("{}/{path}", self.folder), text);
        path
    }

    fn resource(&mut self, name: &str) -> String {
        let manifest = format!(
            "{{apiVersion: example.com/v1, kind: Thing, metadata: {{name: '{name}-${{{{ addon.name }}}}', \
             labels: {{v: 1.30}}}}, spec: {}}}",
            self.values(1).replace('+', "")
        );
        let patch = format!("patch: {{spec: {}}}", self.values(1));
        match self.rng.u8(..6) {
            0 => "null".to_owned(),
            1 => format!("{{manifest: {manifest}, {patch}}}"),
            2 => format!("{{manifest: {manifest}, phase: pre, namespaces: [a, b]}}"),
            3 => format!("{{file: {}, {patch}}}", self.file(manifest)),
            _ => format!("{{file: {}}}", self.file(manifest)),
        }
    }

    fn extra_chart(&mut self, name: &str) -> String {
        let chart = match self.rng.bool() {
            true => "repoUrl: https://extra.example.com, version: 1.0.0".to_owned(),
            false => format!("path: {}", self.key("", "path")),
        };
        let (release, values) = (format!("releaseName: '{name}-${{{{ addon.name }}}}'"), self.values(0));
        match self.rng.u8(..6) {
            0 => "null".to_owned(),
            _ => format!(
                "{{{chart}, {release}, valuesFiles: {}, values: {values}}}",
                self.key("", "valuesFiles")
            ),
        }
    }

    fn key(&mut self, addon: &str, key: &str) -> String {
        match key {
            "enabled" => self.pick(&["true", "true", "false"]),
            "version" => self.pick(&["1.5.0", "3.0.0"]),
            "repoUrl" => self.pick(&["https://other.example.com", "oci://other.example.com"]),
            "chart" | "releaseName" => self.pick(&["'a-${{ addon.name }}'", "'b-${{ addon.name }}'"]),
            "namespace" => self.pick(&["'ns-${{ addon.name }}'", "'${{ addon.name }}-system'"]),
            "path" => self.pick(&["charts/a", "../charts/b"]),
            "onRemove" => self.pick(&["keep", "delete"]),
            "dependsOn" => {
                self.pick(&["[platform]", "null", "[]", if addon == "bare" { "[]" } else { "[bare]" }])
            }
            "ignoreDifferences" => {
                self.pick(&["null", "[{kind: A, jsonPointers: [/a]}]", "[{kind: B, jsonPointers: [/b]}]"])
            }
            "namespaceMetadata" => self.pick(&["{labels: {a: 1.30}}", "{labels: {a: null, b: yes}}"]),
            "application" => self.pick(&[
                "{spec: {syncPolicy: {syncOptions+: [Replace=true]}}}",
                "{spec: {syncPolicy: {retry: null}}}",
                "{metadata: {labels: {a: b}}}",
            ]),
            "helmRelease" | "kustomization" => {
                self.pick(&["{spec: {timeout: 9m}}", "{spec: {timeout: null}}"])
            }
            "source" => self.pick(&["{spec: {interval: 3m}}", "{helm: {skipCrds: true}}"]),
            "values" => self.values(2),
            "valuesFiles" => self.list(|this| {
                let values = this.values(2);
                this.file(values)
            }),
            "resources" => self.map(&["r", "s"], 2, Self::resource),
            "extraCharts" if self.rng.u8(..6) == 0 => "null".to_owned(),
            "extraCharts" => self.map(&["x", "z"], 2, Self::extra_chart),
            _ => self.list(|this| this.variant(addon)),
        }
    }

    fn variant(&mut self, addon: &str) -> String {
        let (when, keys) = match self.rng.u8(..4) {
            0 if addon == "one" => {
                ("{version: '>=1.5.0'}".to_owned(), self.map(&["values"], 1, |this, _| this.values(1)))
            }
            _ => (self.pick(CONDITIONS), self.addon(addon, false)),
        };
        format!("{{when: {when}, {}", &keys[1..])
    }

    fn addon(&mut self, addon: &str, has_variants: bool) -> String {
        let mut keys = vec!["enabled", "namespace", "onRemove", "namespaceMetadata"];
        keys.extend([
            "dependsOn",
            "ignoreDifferences",
            "resources",
            "extraCharts",
            "application",
            "kustomization",
        ]);
        if addon != "bare" {
            keys.extend(["values", "valuesFiles", "releaseName", "helmRelease"]);
        }
        match addon {
            "one" | "two-b" => keys.extend(["version", "repoUrl", "chart", "source"]),
            "local" => keys.push("path"),
            _ => {}
        }
        keys.extend(has_variants.then_some("variants"));
        self.map(&keys, 4, |this, key| this.key(addon, key))
    }

    fn layer(&mut self, folder: &'static str, head: &str) -> String {
        self.folder = folder;
        let (one, two) = (self.pick(&["one", "uno"]), self.pick(&["two-b", "two_b"]));
        let addons = self.map(&["'*'", &one, &two, "local", "bare", "late"], 2, |this, name| {
            this.addon(&name.replace("uno", "one").replace('_', "-"), true)
        });
        let labels = self.map(&["enable_one", "enable_two_b", "enable_late", "size"], 8, |this, key| {
            this.pick(if key == "size" { &["big", "null"] } else { &["'true'", "'false'", "null"] })
        });
        let keys = ["facts", "mirrors", "argocd", "flux"];
        let settings = self.map(&keys, 5, |this, key| match key {
            "facts" => {
                this.pick(&["{f: 1.30}", "{f: 012345678901}", "{f: {g: yes}}", "{f: {h: 7}}", "{f: null}"])
            }
            "mirrors" => {
                format!("{{'https://charts.example.com': {}}}", this.pick(&["oci://m.example.com", "null"]))
            }
            "argocd" => this.pick(&["{project: p}", "{ordering: strict}"]),
            _ => this.pick(&[
                "{helmReleaseNamespace: releases}",
                "{decryption: {provider: sops}}",
                "{decryption: null}",
            ]),
        });
        format!("{{{head} labels: {labels}, addons: {addons}, {}\n", &settings[1..])
    }
}

/// The clusters `a` and `b` are in prod, which pins the editable stack. Staging has none, so that an error
/// on one cluster does not keep the stack from being frozen.
fn random_fleet(seed: u64) -> Fleet {
    let fleet = Fleet::new(&[
        ("stackgen.yaml", &format!("{SETTINGS}promotion: [dev, staging, prod]\n")),
        ("stacks/definitions.yaml", &format!("provides: [platform]\n{DEFINITIONS}")),
        ("environments/prod.yaml", "extends: shared\nstacks: {1.30: 1.30}\n"),
    ]);
    for name in ["a", "b"] {
        fleet.write(
            &format!("charts/{name}/Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: 0.1.0\n"),
        );
        fleet.write(&format!("charts/{name}/templates/t.yaml"), format!("# {name}\n"));
    }
    let mut generator = Generator { rng: Rng::with_seed(seed), fleet: &fleet, folder: "", files: 0 };
    let parents = generator.pick(&["definitions", "left", "right", "[left, right]", "[right, left]"]);
    for (name, parents) in [("left", "definitions"), ("right", "definitions"), ("1.30", &parents)] {
        let layer = generator.layer("stacks", &format!("extends: {parents},"));
        fleet.write(&format!("stacks/{name}.yaml"), layer);
    }
    let chart = "{repoUrl: https://charts.example.com, version: 4.0.0}";
    let bare = generator.pick(&["{}", chart]);
    fleet.write("environments/shared.yaml", format!("addons: {{late: {chart}, bare: {bare}}}\n"));
    fleet.write("clusters/a.yaml", cluster("prod", "labels: {size: big}\n"));
    fleet
        .write("clusters/b.yaml", generator.layer("clusters", "kubernetesVersion: 1.30, environment: prod,"));
    fleet
}

/// The output of each cluster under each engine, or `None` where that has errors.
fn outputs(fleet: &Fleet) -> Vec<Option<Files>> {
    let mut outputs = Vec::new();
    for engine in ["argocd", "flux"] {
        fleet.write("defaults.yaml", format!("engine: {engine}"));
        for name in ["a", "b"] {
            let run = fleet.run(&format!("render --write --cluster {name}"));
            assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
            outputs.push((run.code == Some(0)).then(|| fleet.files("rendered")));
            let _ = std::fs::remove_dir_all(fleet.root.join("rendered"));
        }
    }
    outputs
}

/// Returns how many outputs it compared.
fn compare(seed: u64) -> usize {
    let fleet = random_fleet(seed);
    let editable = outputs(&fleet);
    if editable.iter().all(Option::is_none) {
        return 0;
    }
    let run = fleet.run("promote 1.30");
    if run.code != Some(0) {
        assert_ne!(
            fleet.run("validate").code,
            Some(0),
            "seed {seed}: a valid stack is refused:\n{}",
            run.stderr
        );
        return 0;
    }
    fleet.replace("environments/prod.yaml", "1.30}", "1.30-r1}");
    let sources = fleet.files("stacks");
    for path in sources.keys().filter(|path| !path.starts_with("revisions/")) {
        fleet.remove(&format!("stacks/{path}"));
    }
    let text =
        |files: &Files, path: &str| files.get(path).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let story: String =
        sources.keys().map(|path| format!("# {path}\n{}\n", text(&sources, path).unwrap())).collect();
    for (before, after) in editable.iter().zip(outputs(&fleet)) {
        let Some(before) = before else { continue };
        let after = after.unwrap_or_else(|| panic!("seed {seed}: {}\n{story}", fleet.run("render").stderr));
        if let Some(path) = differing(before, &after).first() {
            let [before, after] = [before, &after].map(|files| text(files, path).unwrap_or_default());
            panic!(
                "seed {seed}: {path} differs\n{}\n{story}",
                similar::TextDiff::from_lines(&before, &after).unified_diff()
            );
        }
    }
    editable.iter().flatten().count()
}

#[test]
fn a_revision_renders_as_the_stack_that_it_froze() {
    let compared: usize = (0..SEEDS).map(compare).sum();
    assert!(compared as u64 > 2 * SEEDS, "only {compared} outputs were valid, which shows too little");
}
