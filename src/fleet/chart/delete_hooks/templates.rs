//! This module finds the delete hooks in one chart's templates, with the blocks that enclose each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::DeleteHook;
use super::annotation::{self, names_delete_phase};
use super::condition::{Condition, Dot, value_path};
use crate::fleet::chart::archive::ChartFiles;
use crate::text::lossy;

/// Past these limits a hook is recorded with fewer conditions, so that it more often counts as on.
const MAX_CONDITIONS: usize = 16;
const MAX_HOOKS: usize = 200;
const MAX_INCLUDE_DEPTH: usize = 8;

/// A `Mark` is an offset in a template that yields a delete hook if the condition holds.
type Mark = (usize, Option<Condition>);

/// Returns the hooks of a chart's own files. Its subcharts have their own.
pub fn find(files: &ChartFiles) -> Vec<DeleteHook> {
    let templates = templates_of(files);
    let defaults = files.get("values.yaml").map(|bytes| lossy(bytes)).unwrap_or_default();
    let mentions_phase =
        names_delete_phase(&defaults) || templates.values().any(|text| names_delete_phase(text));

    let mut found = Found::default();
    for (path, text) in &templates {
        found.add(path, text, annotation_marks(text, mentions_phase));
    }
    // A named template that holds a hook passes it on to each place that includes it.
    for _ in 0..MAX_INCLUDE_DEPTH {
        let mut unused = std::mem::take(&mut found.named);
        let names: Vec<String> = unused.keys().cloned().collect();
        for (path, text) in &templates {
            let mut marks = Vec::new();
            for name in &names {
                for offset in inclusions(text, name) {
                    unused.remove(name);
                    marks.push((offset, None));
                }
            }
            found.add(path, text, marks);
        }
        // Another chart may include these, or this one by a name that it computes.
        found.add_without_condition(unused.into_values());
    }
    let too_deep = std::mem::take(&mut found.named);
    found.add_without_condition(too_deep.into_values());
    found.hooks.into_iter().collect()
}

/// Returns the files that can yield objects. Those outside `templates/` count if a template reads files.
fn templates_of(files: &ChartFiles) -> BTreeMap<&str, String> {
    let mut templates = BTreeMap::new();
    let mut others = BTreeMap::new();
    for (path, bytes) in files {
        let is_about_chart =
            ["charts/", "ci/", "tests/", "values"].iter().any(|start| path.starts_with(start));
        if path.starts_with("templates/") && !path.ends_with("NOTES.txt") {
            templates.insert(path.as_str(), lossy(bytes).to_string());
        } else if !is_about_chart && [".yaml", ".yml", ".tpl"].iter().any(|end| path.ends_with(end)) {
            others.insert(path.as_str(), lossy(bytes).to_string());
        }
    }
    if templates.values().any(|text| text.contains(".Files")) {
        others.remove("Chart.yaml");
        templates.append(&mut others);
    }
    templates
}

/// Returns the hook annotations of a template that name a delete phase, or may compute one.
fn annotation_marks(text: &str, chart_mentions_phase: bool) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (offset, phases) in annotation::in_text(text) {
        if names_delete_phase(phases) {
            marks.push((offset, None));
        } else if phases.contains("{{") {
            let words = phases.split([' ', '{', '}', '(', ')', '|']);
            let read: Vec<Condition> =
                words.filter_map(|word| value_path(word, &Dot::Root)).map(Condition::Phase).collect();
            if !read.is_empty() {
                marks.push((offset, Some(Condition::Any(read))));
            } else if chart_mentions_phase {
                marks.push((offset, Some(Condition::Unknown)));
            }
        }
    }
    marks
}

/// Returns the offsets at which a template includes the named one.
fn inclusions(text: &str, name: &str) -> Vec<usize> {
    let quoted = format!("\"{name}\"");
    let offsets = text.match_indices(&quoted).map(|(offset, _)| offset);
    offsets.filter(|offset| !text[..*offset].trim_end().ends_with("define")).collect()
}

#[derive(Default)]
struct Found {
    hooks: BTreeSet<DeleteHook>,
    /// These named templates hold a hook. Each comes with its file.
    named: BTreeMap<String, String>,
}

impl Found {
    fn add(&mut self, path: &str, text: &str, mut marks: Vec<Mark>) {
        marks.sort();
        let mut blocks = Blocks::default();
        let mut upcoming = next_action(text, 0);
        for (offset, own) in marks {
            while let Some(action) = upcoming.take_if(|action| action.place.end <= offset) {
                blocks.follow(action.code);
                upcoming = next_action(text, action.place.end);
            }
            if upcoming.as_ref().is_some_and(|action| action.is_comment() && action.place.contains(&offset)) {
                continue;
            }
            if self.hooks.len() + self.named.len() >= MAX_HOOKS {
                return self.add_without_condition([path.to_owned()]);
            }
            if let Some(name) = blocks.0.first().and_then(|outermost| outermost.defines.clone()) {
                self.named.insert(name, path.to_owned());
            } else {
                let when = Condition::All(blocks.conditions().chain(own).collect());
                self.hooks.insert(DeleteHook { template: path.to_owned(), when });
            }
        }
    }

    fn add_without_condition(&mut self, templates: impl IntoIterator<Item = String>) {
        self.hooks
            .extend(templates.into_iter().map(|template| DeleteHook { template, when: Condition::Unknown }));
    }
}

/// An `Action` is one `{{ ... }}` of a template.
struct Action<'a> {
    place: Range<usize>,
    code: &'a str,
}

impl Action<'_> {
    fn is_comment(&self) -> bool {
        self.code.starts_with("/*")
    }
}

/// Returns the first action from an offset on. Braces in its strings and comments do not end it.
fn next_action(text: &str, from: usize) -> Option<Action<'_>> {
    let start = from + text[from..].find("{{")?;
    let inner = text[start + 2..].trim_start_matches('-').trim_start();
    let length = if inner.starts_with("/*") {
        let comment = inner.find("*/")?;
        comment + inner[comment..].find("}}")?
    } else {
        length_of_code(inner)?
    };
    let end = text.len() - inner.len() + length + 2;
    Some(Action { place: start..end, code: inner[..length].trim_end_matches('-').trim_end() })
}

fn length_of_code(inner: &str) -> Option<usize> {
    let mut quote = None;
    let mut characters = inner.char_indices();
    while let Some((at, character)) = characters.next() {
        match (quote, character) {
            (None, '}') if inner[at..].starts_with("}}") => return Some(at),
            (None, '"' | '`' | '\'') => quote = Some(character),
            (Some('"' | '\''), '\\') => {
                characters.next();
            }
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    None
}

/// A `Block` is an `if`, `with`, `range` or `define` that is open at some place in a template.
struct Block {
    /// The conditions of the earlier branches were false.
    passed: Vec<Condition>,
    /// This is `None` in a last `else`.
    condition: Option<Condition>,
    dot: Dot,
    defines: Option<String>,
}

/// `Blocks` holds the open blocks, from the outermost on.
#[derive(Default)]
struct Blocks(Vec<Block>);

impl Blocks {
    fn follow(&mut self, code: &str) {
        match keyword(code) {
            ("end", _) => {
                self.0.pop();
            }
            ("else", rest) => {
                let Some(Block { mut passed, condition, .. }) = self.0.pop() else { return };
                passed.extend(condition);
                passed.truncate(MAX_CONDITIONS);
                let (word, rest) = keyword(rest);
                self.0.push(Block { passed, ..self.open(word, rest) });
            }
            (word @ ("if" | "with" | "range" | "define" | "block"), rest) => {
                self.0.push(self.open(word, rest))
            }
            _ => {}
        }
    }

    fn open(&self, word: &str, rest: &str) -> Block {
        let outer = self.0.last().map_or(Dot::Root, |block| block.dot.clone());
        let tested = rest.split_once(":=").map_or(rest, |(_, pipeline)| pipeline);
        let condition = matches!(word, "if" | "with" | "range").then(|| Condition::parse(tested, &outer));
        let dot = match (word, &condition) {
            ("if" | "", _) => outer,
            ("with", Some(Condition::Value(path))) => Dot::Value(path.clone()),
            _ => Dot::Unknown,
        };
        let defines = (word == "define").then(|| rest.trim().trim_matches('"').to_owned());
        Block { passed: Vec::new(), condition, dot, defines }
    }

    /// Returns what must hold for the template to reach this place.
    fn conditions(&self) -> impl Iterator<Item = Condition> {
        let of_block = |block: &'_ Block| {
            let passed = block.passed.iter().map(|condition| Condition::Not(condition.clone().into()));
            passed.chain(block.condition.clone()).collect::<Vec<_>>()
        };
        self.0.iter().take(MAX_CONDITIONS).flat_map(of_block).take(MAX_CONDITIONS)
    }
}

/// Splits an action's code into its first word and the rest.
fn keyword(code: &str) -> (&str, &str) {
    let code = code.trim_start();
    code.split_at(code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len()))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::{Strategy, prop_oneof};
    use proptest::sample::select;
    use serde_json::{Value, json};

    use super::super::condition::Reading;
    use super::find;
    use crate::random::{for_all, for_mutated};

    /// Returns whether a template may yield a hook. `HOOK` stands for the annotation.
    fn may_run(template: &str, values: &Value) -> bool {
        let text = template.replace("HOOK", "\n    \"helm.sh/hook\": pre-install,pre-delete\n");
        let read = |path: &str| {
            path.split('.')
                .try_fold(values, |value, key| value.get(key))
                .map_or(Reading::Missing, Reading::Set)
        };
        let hooks = find(&[("templates/job.yaml".to_owned(), text.into_bytes())].into());
        hooks.iter().any(|hook| hook.when.holds(&read) != Some(false))
    }

    #[test]
    fn a_hook_is_off_only_where_the_template_says_so() {
        let values =
            json!({"yes": true, "no": false, "job": {"enabled": false}, "none": [], "phase": "post-delete"});
        let on = [
            "HOOK",
            "{{ if .Values.yes }}HOOK{{ end }}",
            "{{ if .Values.no }}{{ end }}HOOK",
            "{{- if .Values.no -}}{{- else -}}HOOK{{- end -}}",
            "{{ if or .Values.no (include \"x\" .) }}HOOK{{ end }}",
            "{{ if .Values.no | not }}HOOK{{ end }}",
            "{{ if not (eq .Values.yes \") (\") }}HOOK{{ end }}",
            "{{/* {{ if .Values.no }} */}}HOOK",
            "{{ `{{ if .Values.no }}` }}{{ \"}}{{ if .Values.no }}\" }}HOOK",
            "{{ range .Values.job }}{{ if .Values.no }}HOOK{{ end }}{{ end }}",
            "{{ define \"a\" }}HOOK{{ end }}{{ define \"b\" }}{{ include \"a\" . }}{{ end }}{{ include \"b\" . }}",
            "{{ define \"a\" }}HOOK{{ include \"a\" . }}{{ end }}",
            "argocd.argoproj.io/hook: >-\n  PostDelete\n",
            "helm.sh/hook: {{ .Values.phase | quote }}",
            "{{ toYaml (dict \"helm.sh/hook\" \"post-delete\") }}",
            "{{ end }}{{ else }}é{{ if HOOK",
        ];
        let off = [
            "{{ if .Values.no }}{{ if .Values.yes }}{{ end }}HOOK{{ end }}",
            "{{ if .Values.yes }}{{ else if .Values.yes }}HOOK{{ end }}",
            "{{ if and (or (not .Values.a) (.Capabilities.Has \"x y\")) .Values.job.enabled }}HOOK{{ end }}",
            "{{ with .Values.job }}{{ if .enabled }}HOOK{{ end }}{{ end }}",
            "{{ range $item := .Values.none }}HOOK{{ end }}",
            "{{ range .Values.job }}{{ if $.Values.no }}HOOK{{ end }}{{ end }}",
            "{{ define \"a\" }}HOOK{{ end }}{{ if .Values.no }}{{ include \"a\" . }}{{ end }}",
            "{{/* HOOK */}}",
            "# helm.sh/hook: pre-delete\nhelm.sh/hook: pre-install # not pre-delete\n",
            "helm.sh/hook-delete-policy: before-hook-creation\nname: pre-delete\n",
            "helm.sh/hook: {{ .Values.yes }}",
        ];
        for template in on {
            assert!(may_run(template, &values), "{template}");
        }
        for template in off {
            assert!(!may_run(template, &values), "{template}");
        }
    }

    /// Returns a strategy for a test of values in a Go template, with its outcome.
    fn formulas() -> impl Strategy<Value = (String, bool)> {
        let value = select(&[(".Values.yes", true), ("$.Values.no", false), (".Values.unset.key", false)]);
        value.prop_map(|(text, holds)| (text.to_owned(), holds)).prop_recursive(3, 12, 3, |inner| {
            let call = (select(&["and", "or"]), vec(inner.clone(), 1..4)).prop_map(|(function, operands)| {
                let (texts, outcomes): (Vec<String>, Vec<bool>) = operands.into_iter().unzip();
                let holds =
                    if function == "and" { !outcomes.contains(&false) } else { outcomes.contains(&true) };
                (format!("({function} {})", texts.join(" ")), holds)
            });
            prop_oneof![call, inner.prop_map(|(text, holds)| (format!("(not {text})"), !holds))]
        })
    }

    #[test]
    fn a_hook_follows_the_test_around_it() {
        let values = json!({"yes": true, "no": false});
        for_all(200, formulas(), |(test, holds)| {
            assert_eq!(may_run(&format!("{{{{ if {test} }}}}HOOK{{{{ end }}}}"), &values), holds);
            assert_eq!(
                may_run(&format!("{{{{ if {test} }}}}{{{{ else }}}}HOOK{{{{ end }}}}"), &values),
                !holds
            );
        });
    }

    #[test]
    fn no_template_hides_a_hook_that_stands_before_it() {
        let corpus = [
            "{{- if and .Values.a (not $.Values.b) -}}HOOK{{ else with .Values.c }}HOOK{{ end }}",
            "{{ define \"a\" }}{{/* b */}}helm.sh/hook: {{ .Values.c | quote }}{{ end }}{{ include \"a\" . }}",
        ];
        for_mutated(500, &corpus, "{{|}}|-|/*|*/|\"|`|\\|(|)|{{ end }}|HOOK|é", &|template| {
            assert!(may_run(&format!("HOOK{template}"), &json!({})));
        });
    }
}
