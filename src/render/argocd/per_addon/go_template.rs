//! This module writes the Go templates that Argo CD evaluates against a cluster's Secret. None of them can
//! fail, since one failure would stop the ApplicationSet for every cluster.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::resolve::symbolic::{
    Assumption, Otherwise, Question, Reading, SecretField, Section, SymbolicCluster, TextPiece,
    has_placeholder,
};
use crate::yaml::{Node, Value, emit, inline};

/// A slot's number stands between these two noncharacters, which the emitter quotes and leaves as they are.
const SLOT: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];

/// Returns a template that yields `text` as it is.
pub fn literal(text: &str) -> String {
    text.replace("{{", "{{ \"{{\" }}")
}

/// Returns `text` as a Go string. JSON's strings are also Go's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn variable(section: Section) -> String {
    format!("${}s", section.noun())
}

/// Returns `template` after declarations of the variables that it uses. They go through JSON, since
/// `hasKey` and `dig` refuse a map of strings.
pub fn with_variables(template: &str) -> String {
    let mut declarations = String::new();
    for section in [Section::Labels, Section::Annotations] {
        let variable = variable(section);
        if template.contains(&variable) {
            let noun = section.noun();
            declarations += &format!(
                "{{{{ {variable} := get .metadata \"{noun}s\" | default dict | toJson | fromJson -}}}}\n"
            );
        }
    }
    declarations + template
}

fn test(Question { field, equals }: &Question) -> String {
    let map = variable(field.section);
    let key = quoted(&field.key);
    match equals.as_deref() {
        None => format!("(hasKey {map} {key})"),
        Some("") => format!("(and (hasKey {map} {key}) (empty (get {map} {key})))"),
        Some(value) => format!("(eq (get {map} {key}) {})", quoted(value)),
    }
}

/// Returns a Go condition that holds if the Secret has any of these fields.
pub fn has_any(fields: &[SecretField]) -> String {
    let tests: Vec<String> =
        fields.iter().map(|field| test(&Question { field: field.clone(), equals: None })).collect();
    if let [only] = tests.as_slice() { only.clone() } else { format!("(or {})", tests.join(" ")) }
}

/// Returns a template that yields `yes` if the Go condition `test` holds, and `no` otherwise.
pub fn choice(test: &str, yes: &str, no: &str) -> String {
    if yes == no {
        yes.to_owned()
    } else {
        format!("{{{{ if {test} }}}}{yes}{{{{ else }}}}{no}{{{{ end }}}}")
    }
}

/// Returns a template that yields the branch whose assumptions hold. The branches come from one
/// exploration, so their assumptions form a tree.
pub fn decision(branches: &[(&[Assumption], &str)], otherwise: &str) -> String {
    let Some((assumed, template)) = branches.first() else { return otherwise.to_owned() };
    let Some(Assumption { question, .. }) = assumed.first() else { return (*template).to_owned() };
    let side = |holds: bool| {
        let mut remaining = Vec::new();
        for (assumed, template) in branches {
            if let Some((first, rest)) = assumed.split_first()
                && first.holds == holds
            {
                remaining.push((rest, *template));
            }
        }
        decision(&remaining, otherwise)
    };
    choice(&test(question), &side(true), &side(false))
}

/// A `TemplateWriter` turns data with placeholders into a template that yields it as YAML.
pub struct TemplateWriter<'a> {
    symbolic: &'a SymbolicCluster,
    /// A slot stands for a part of the data that depends on the Secret. Its template yields one line.
    slots: Vec<String>,
    /// The Secret must have at least one field of each of these lists.
    pub required: BTreeSet<Vec<SecretField>>,
}

impl<'a> TemplateWriter<'a> {
    pub fn new(symbolic: &'a SymbolicCluster) -> Self {
        Self { symbolic, slots: Vec::new(), required: BTreeSet::new() }
    }

    /// Returns a Go expression that yields `text`, with its placeholders read from the Secret.
    pub fn expression(&mut self, text: &str) -> String {
        let pieces = self.symbolic.pieces(text).into_iter().map(|piece| match piece {
            TextPiece::Literal(literal) => quoted(literal),
            TextPiece::Read(reading) => self.read(&reading),
        });
        match pieces.collect::<Vec<_>>().as_slice() {
            [] => quoted(""),
            [only] => only.clone(),
            many => format!("(print {})", many.join(" ")),
        }
    }

    fn read(&mut self, Reading { fields, otherwise }: &Reading) -> String {
        if matches!(otherwise, Otherwise::Fail) {
            self.required.insert(fields.clone());
        }
        let last = match otherwise {
            Otherwise::ClusterName => ".name".to_owned(),
            Otherwise::Value(value) => self.expression(value.as_written().unwrap_or_default()),
            Otherwise::LeaveOut | Otherwise::Fail => quoted(""),
        };
        fields.iter().rfold(last, |rest, field| {
            format!("(dig {} {rest} {})", quoted(&field.key), variable(field.section))
        })
    }

    /// Returns the Go conditions that must hold for a key or item with this text to be there.
    fn conditions(&self, text: Option<&str>) -> Vec<String> {
        let pieces = self.symbolic.pieces(text.unwrap_or_default()).into_iter();
        let optional = pieces.filter_map(|piece| match piece {
            TextPiece::Read(Reading { fields, otherwise: Otherwise::LeaveOut }) => Some(has_any(&fields)),
            _ => None,
        });
        optional.collect()
    }

    /// Returns a template of a YAML string. Go's quoting is also YAML's, and unlike JSON's it escapes all
    /// that YAML would fold or refuse.
    fn string(&mut self, text: &str) -> String {
        if has_placeholder(text) {
            format!("{{{{ quote {} }}}}", self.expression(text))
        } else {
            literal(&quoted_for_yaml(text))
        }
    }

    fn scalar(&mut self, node: &Node) -> String {
        let Some(text) = node.as_string() else { return inline(node) };
        match self.symbolic.reading(node) {
            Some(Reading { fields, otherwise: Otherwise::Value(typed) }) if typed.as_string().is_none() => {
                choice(&has_any(&fields), &self.string(text), &literal(&inline(&typed)))
            }
            _ => self.string(text),
        }
    }

    /// Returns a template of `node` in flow style, where a collection stays one when all its children are
    /// left out. In block style it would become null.
    fn flow(&mut self, node: &Node) -> Result<String> {
        let (children, brackets): (Vec<(Option<&str>, &Node)>, _) = match &node.value {
            Value::Scalar(scalar) if scalar.text.contains(SLOT[0]) => {
                return Err(Diagnostic::new(
                    Code::Layout,
                    "a patch of `helm` cannot have an optional field or a computed key under `perAddon`",
                )
                .at(node.span)
                .help("use `default` in place of `optional`"));
            }
            Value::Scalar(_) => return Ok(self.scalar(node)),
            Value::List(items) => (items.iter().map(|item| (None, item)).collect(), ["[", "]"]),
            Value::Map(map) => (
                map.entries.iter().map(|entry| (Some(entry.key.as_str()), &entry.value)).collect(),
                ["{", "}"],
            ),
        };
        let mut text = format!("{} ", brackets[0]);
        for (key, value) in children {
            let key_text = key.map(|key| self.string(key) + ": ").unwrap_or_default();
            let child = format!("{key_text}{}, ", self.flow(value)?);
            let conditions = [self.conditions(key), self.conditions(value.as_string())].concat();
            text += &match conditions.as_slice() {
                [] => child,
                [only] => format!("{{{{ if {only} }}}}{child}{{{{ end }}}}"),
                all => format!("{{{{ if and {} }}}}{child}{{{{ end }}}}", all.join(" ")),
            };
        }
        Ok(text + brackets[1])
    }

    /// Returns the same data, with a slot for each part that depends on the Secret. It can be emitted, and
    /// that text put in the data that `finish` gets.
    pub fn with_slots(&mut self, node: &Node) -> Result<Node> {
        let is_optional = |child: &Node| !self.conditions(child.as_string()).is_empty();
        let is_slot = node.as_string().is_some_and(has_placeholder)
            || node.as_list().is_some_and(|items| items.iter().any(is_optional))
            || node.entries().iter().any(|entry| has_placeholder(&entry.key) || is_optional(&entry.value));
        if is_slot {
            let slot = self.flow(node)?;
            self.slots.push(slot);
            return Ok(format!("{}{}{}", SLOT[0], self.slots.len() - 1, SLOT[1]).into());
        }
        if let Some(items) = node.as_list() {
            return items.iter().map(|item| self.with_slots(item)).collect();
        }
        let mut filled = node.clone();
        for (at, entry) in node.entries().iter().enumerate() {
            filled.make_map().entries[at].value = self.with_slots(&entry.value)?;
        }
        Ok(filled)
    }

    /// Returns the template of `node`, with every slot filled in.
    pub fn finish(&mut self, node: &Node) -> Result<String> {
        let mut text = literal(&emit(&self.with_slots(node)?));
        for (at, slot) in self.slots.iter().enumerate() {
            text = text.replace(&format!("\"{}{at}{}\"", SLOT[0], SLOT[1]), slot);
        }
        if text.contains(SLOT) {
            return Err(Diagnostic::new(
                Code::Layout,
                "text with the noncharacter U+FDD0 or U+FDD1 cannot be a template",
            )
            .at(node.span)
            .help("remove the character"));
        }
        Ok(text)
    }
}

/// Returns `text` as a quoted YAML string, since some readers take a plain `a:b` in flow style for a map.
fn quoted_for_yaml(text: &str) -> String {
    let written = inline(&text.into());
    if written.starts_with('"') { written } else { format!("\"{written}\"") }
}
