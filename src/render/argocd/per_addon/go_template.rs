//! Go templates that Argo CD evaluates against a cluster's Secret. None of them can fail, since one
//! failure would stop the ApplicationSet for every cluster.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, Result};
use crate::resolve::symbolic::{
    Assumption, Otherwise, Question, Reading, SecretField, Section, SymbolicCluster, TextPiece,
    has_placeholder,
};
use crate::yaml::{Node, Value, emit, inline};

/// Noncharacters, which the emitter quotes and leaves as they are.
const SLOT: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];

pub fn literal(text: &str) -> String {
    text.replace("{{", "{{ \"{{\" }}")
}

/// JSON's strings are also Go's.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn variable(section: Section) -> String {
    format!("${}s", section.noun())
}

/// Declares the variables that `template` uses. Through JSON, since `hasKey` and `dig` refuse a map of strings.
pub fn complete(template: &str) -> String {
    let used = [Section::Labels, Section::Annotations]
        .into_iter()
        .filter(|section| template.contains(&variable(*section)));
    let declarations = used.map(|section| {
        format!(
            "{{{{ {} := get .metadata \"{}s\" | default dict | toJson | fromJson -}}}}\n",
            variable(section),
            section.noun()
        )
    });
    declarations.chain([template.to_owned()]).collect()
}

fn test(Question { field, equals }: &Question) -> String {
    let (map, key) = (variable(field.section), quoted(&field.key));
    match equals.as_deref() {
        None => format!("(hasKey {map} {key})"),
        Some("") => format!("(and (hasKey {map} {key}) (empty (get {map} {key})))"),
        Some(value) => format!("(eq (get {map} {key}) {})", quoted(value)),
    }
}

pub fn has_any(fields: &[SecretField]) -> String {
    let tests: Vec<String> =
        fields.iter().map(|field| test(&Question { field: field.clone(), equals: None })).collect();
    if let [only] = tests.as_slice() { only.clone() } else { format!("(or {})", tests.join(" ")) }
}

pub fn choice(test: &str, yes: &str, no: &str) -> String {
    if yes == no {
        yes.to_owned()
    } else {
        format!("{{{{ if {test} }}}}{yes}{{{{ else }}}}{no}{{{{ end }}}}")
    }
}

/// Yields the template whose assumptions hold. They come from one exploration, so they form a tree.
pub fn decision(branches: &[(&[Assumption], &str)], otherwise: &str) -> String {
    let Some((assumed, template)) = branches.first() else { return otherwise.to_owned() };
    let Some(Assumption { question, .. }) = assumed.first() else { return (*template).to_owned() };
    let side = |holds: bool| {
        let rest = branches.iter().filter_map(|(assumed, template)| {
            assumed.split_first().filter(|(first, _)| first.holds == holds).map(|(_, rest)| (rest, *template))
        });
        decision(&rest.collect::<Vec<_>>(), otherwise)
    };
    choice(&test(question), &side(true), &side(false))
}

/// Turns data with placeholders into a template that yields it as YAML.
pub struct Writer<'a> {
    symbolic: &'a SymbolicCluster,
    /// Each yields one line.
    slots: Vec<String>,
    /// Of each of these lists, the Secret must have one.
    pub needed: BTreeSet<Vec<SecretField>>,
}

impl<'a> Writer<'a> {
    pub fn new(symbolic: &'a SymbolicCluster) -> Self {
        Self { symbolic, slots: Vec::new(), needed: BTreeSet::new() }
    }

    /// A Go expression for the text.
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
            self.needed.insert(fields.clone());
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

    /// What must hold for a key or item with this text to be there.
    fn conditions(&self, text: Option<&str>) -> Vec<String> {
        let pieces = self.symbolic.pieces(text.unwrap_or_default()).into_iter();
        let optional = pieces.filter_map(|piece| match piece {
            TextPiece::Read(Reading { fields, otherwise: Otherwise::LeaveOut }) => Some(has_any(&fields)),
            _ => None,
        });
        optional.collect()
    }

    /// Go's quoting is also YAML's, and unlike JSON's it escapes all that YAML would fold or refuse.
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

    /// In flow style, a collection stays one when all its members are left out. In block style it would be null.
    fn flow(&mut self, node: &Node) -> Result<String> {
        let (members, brackets): (Vec<(Option<&str>, &Node)>, _) = match &node.value {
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
        for (key, value) in members {
            let member = format!(
                "{}{}, ",
                key.map(|key| self.string(key) + ": ").unwrap_or_default(),
                self.flow(value)?
            );
            text += &match [self.conditions(key), self.conditions(value.as_string())].concat().as_slice() {
                [] => member,
                [only] => format!("{{{{ if {only} }}}}{member}{{{{ end }}}}"),
                all => format!("{{{{ if and {} }}}}{member}{{{{ end }}}}", all.join(" ")),
            };
        }
        Ok(text + brackets[1])
    }

    /// The same data, with a slot for each part that depends on the Secret. It can be emitted, and
    /// that text put in the data that `finish` gets.
    pub fn with_slots(&mut self, node: &Node) -> Result<Node> {
        let is_optional = |member: &Node| !self.conditions(member.as_string()).is_empty();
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

/// Always quoted, since a plain `a:b` means something else in flow style to some readers.
fn quoted_for_yaml(text: &str) -> String {
    let written = inline(&text.into());
    if written.starts_with('"') { written } else { format!("\"{written}\"") }
}
