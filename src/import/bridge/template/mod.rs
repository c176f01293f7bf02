//! This module renders an ApplicationSet's templates as its controller does, in both dialects.

mod functions;
mod parse;

use parse::{GoExpression, Statement};

use super::unconvertible;
use crate::diagnostic::Result;
use crate::import::model::placeholder::{Placeholder, has_placeholders, map_text};
use crate::yaml::{Kind, Node};

const MAX_TEXT_BYTES: usize = 4 << 20;

/// A `TemplateResult` fails with the reason, to which the caller adds the place.
type TemplateResult<T> = std::result::Result<T, String>;
/// A `GoValue` is what an expression yields, where `None` is Go's "no value".
type GoValue = Option<Node>;

/// A `Dialect` is one of the two template languages that an ApplicationSet can use, or neither.
#[derive(Clone, Copy)]
pub enum Dialect {
    /// This leaves all text as it is, as in a plain Application.
    Verbatim,
    /// This substitutes `{{metadata.labels.x}}`, which stays as it is where there is no such parameter.
    Plain,
    /// These are Go templates, and `is_strict` stands for `missingkey=error`.
    Go { is_strict: bool },
}

/// A `Renderer` fills templates with the parameters of a generator.
pub struct Renderer<'a> {
    pub dialect: Dialect,
    pub parameters: &'a Node,
    /// This is true if the parameters stand for any cluster, and not for a real one.
    pub is_general: bool,
}

impl Renderer<'_> {
    /// Renders every key and every string of `template`.
    pub fn node(&self, template: &Node) -> Result<Node> {
        map_text(template, &mut |text, node| {
            self.text(text).map_err(|reason| unconvertible(reason, node.span))
        })
    }

    fn text(&self, template: &str) -> TemplateResult<String> {
        let mut out = String::new();
        match self.dialect {
            _ if !template.contains("{{") => out.push_str(template),
            Dialect::Verbatim => out.push_str(template),
            Dialect::Plain => self.substitute(template, &mut out)?,
            Dialect::Go { .. } => {
                let root = Some(self.parameters.clone());
                self.run(
                    &parse::parse(template)?,
                    &root,
                    &mut vec![("$".to_owned(), root.clone())],
                    &mut out,
                )?;
            }
        }
        Ok(out)
    }

    fn substitute(&self, mut rest: &str, out: &mut String) -> TemplateResult<()> {
        while let Some((before, (tag, after))) =
            rest.split_once("{{").and_then(|(before, open)| Some((before, open.split_once("}}")?)))
        {
            let name = tag.trim();
            let value = match name.strip_prefix("values.") {
                Some(key) => {
                    self.parameters.get_path(&["values", key]).cloned().or_else(|| self.unset_value(key))
                }
                None => name.splitn(3, '.').try_fold(self.parameters.clone(), |node, key| field(&node, key)),
            };
            let text = value
                .as_ref()
                .and_then(Node::as_written)
                .map_or_else(|| format!("{{{{{tag}}}}}"), str::to_owned);
            out.push_str(before);
            out.push_str(&text);
            rest = after;
            check_size(out)?;
        }
        out.push_str(rest);
        Ok(())
    }

    /// Stands in for a generator's value that only some clusters get. The others must then have a fact of
    /// that name.
    fn unset_value(&self, key: &str) -> GoValue {
        self.is_general.then(|| Placeholder::Fact(key.into()).token().into())
    }

    fn run(
        &self,
        statements: &[Statement],
        dot: &GoValue,
        variables: &mut Vec<(String, GoValue)>,
        out: &mut String,
    ) -> TemplateResult<()> {
        let outer = variables.len();
        for statement in statements {
            match statement {
                Statement::Text(text) => out.push_str(text),
                Statement::Print(expression) => {
                    let value = self.evaluate(expression, dot, variables)?;
                    out.push_str(&self.print(value, expression)?);
                }
                Statement::Assign(name, expression) => {
                    let value = self.evaluate(expression, dot, variables)?;
                    let known = variables.iter_mut().rev().find(|(known, _)| known == name);
                    let (_, variable) =
                        known.ok_or_else(|| format!("the template has no variable `{name}`"))?;
                    *variable = value;
                }
                Statement::Declare(name, expression) => {
                    let value = self.evaluate(expression, dot, variables)?;
                    variables.push((name.clone(), value));
                }
                Statement::Branch { test, moves_dot, then, otherwise } => {
                    let value = self.evaluate(test, dot, variables)?;
                    if is_true(&value)? {
                        self.run(then, if *moves_dot { &value } else { dot }, variables, out)?;
                    } else {
                        self.run(otherwise, dot, variables, out)?;
                    }
                }
            }
            check_size(out)?;
        }
        variables.truncate(outer);
        Ok(())
    }

    fn print(&self, value: GoValue, expression: &GoExpression) -> TemplateResult<String> {
        let is_values = |map: &GoExpression| matches!(map, GoExpression::Field(_, name) if name == "values");
        let unset = || match expression {
            GoExpression::Field(base, key) if is_values(base) => self.unset_value(key),
            _ => None,
        };
        match (value.or_else(unset), expression) {
            (Some(node), _) if !node.is_null() => functions::text(&Some(node)),
            _ if !self.is_general => Ok("<no value>".to_owned()),
            (_, GoExpression::Field(_, key)) => {
                Err(format!("the template reads `{key}` from something that has none"))
            }
            _ => Err("the template reads something that no cluster has".to_owned()),
        }
    }

    fn evaluate(
        &self,
        expression: &GoExpression,
        dot: &GoValue,
        variables: &[(String, GoValue)],
    ) -> TemplateResult<GoValue> {
        match expression {
            GoExpression::Literal(node) => Ok(Some(node.clone())),
            GoExpression::Dot => Ok(dot.clone()),
            GoExpression::Variable(name) => {
                let found = variables.iter().rev().find(|(known, _)| known == name);
                found
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| format!("the template has no variable `{name}`"))
            }
            GoExpression::Field(base, key) => {
                let value = self.evaluate(base, dot, variables)?.and_then(|base| field(&base, key));
                match (value, self.dialect) {
                    (None, Dialect::Go { is_strict: true }) if !self.is_general => {
                        Err(format!("the template reads `{key}`, which is not set"))
                    }
                    (value, _) => Ok(value),
                }
            }
            GoExpression::Call(name, arguments) => {
                let values = arguments.iter().map(|argument| self.evaluate(argument, dot, variables));
                // These two maps hold strings, so `index` gives an empty one for a key that they lack.
                let of_strings = matches!(
                    arguments.first(),
                    Some(GoExpression::Field(_, map)) if map == "labels" || map == "annotations"
                );
                let value = functions::call(name, &values.collect::<TemplateResult<Vec<_>>>()?, of_strings)?;
                if let Some(text) = value.as_ref().and_then(Node::as_written) {
                    check_size(text)?;
                }
                Ok(value)
            }
        }
    }
}

fn check_size(text: &str) -> TemplateResult<()> {
    if text.len() > MAX_TEXT_BYTES { Err("this template yields too much text".to_owned()) } else { Ok(()) }
}

fn field(node: &Node, key: &str) -> GoValue {
    match node.as_string().and_then(Placeholder::of) {
        Some(Placeholder::Labels) => Some(Placeholder::Label(key.into()).token().into()),
        Some(Placeholder::Facts) => Some(Placeholder::Fact(key.into()).token().into()),
        _ => node.get(key).cloned(),
    }
}

fn is_true(value: &GoValue) -> TemplateResult<bool> {
    let Some(node) = value else { return Ok(false) };
    match (node.kind(), node.as_written()) {
        (_, Some(text)) if has_placeholders(text) => {
            Err("the template tests a cluster's data, which an expression cannot".to_owned())
        }
        (Some(Kind::Bool(flag)), _) => Ok(flag),
        (Some(Kind::Integer | Kind::Float), text) => Ok(text != Some("0")),
        (Some(_), text) => Ok(text.is_some_and(|text| !text.is_empty())),
        (None, _) => Ok(!node.entries().is_empty() || node.as_list().is_some_and(|items| !items.is_empty())),
    }
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Renderer};
    use crate::random::{for_all, for_mutated, joined};
    use crate::yaml::map;

    const WORDS: &str =
        "{{|}}|{{-|-}}| |\"|`|\\|(|)|.|$|:=|/*|*/|\n|é|{{ end }}|{{ else }}|if |default |\u{e000}";

    fn rendered(template: &str, dialect: Dialect, is_general: bool) -> Result<String, String> {
        let parameters = map! { "name" => "c", "metadata" => map! { "labels" => map! { "a" => "b" } } };
        Renderer { dialect, parameters: &parameters, is_general }.text(template)
    }

    #[test]
    fn a_quoted_string_prints_itself() {
        for_all(300, joined(WORDS, 6), |text| {
            let template = format!("<{{{{ {} }}}}>", serde_json::Value::from(text.as_str()));
            assert_eq!(rendered(&template, Dialect::Go { is_strict: true }, false), Ok(format!("<{text}>")));
        });
    }

    #[test]
    fn any_template_is_refused_or_keeps_the_text_before_it() {
        let corpus = [
            r#"{{ .name }}-{{ index .metadata.labels "a" | default `b` | trunc 3 }}"#,
            r#"{{- $a := (dig "a" "" .metadata).b }}{{ if eq .name "c" }}{{ $a = 1 }}{{ else if $a }}y{{ end -}}"#,
            r#"{{ with .metadata }}{{/* note */}}{{ printf "%s" .labels.a | replace "b" "é" }}{{ end }}"#,
            "{{name}} {{ metadata.labels.a }} {{values.b}}",
        ];
        for_mutated(1000, &corpus, WORDS, &|template| {
            for dialect in [Dialect::Plain, Dialect::Go { is_strict: false }, Dialect::Go { is_strict: true }]
            {
                for is_general in [false, true] {
                    let Ok(text) = rendered(&format!("start{template}"), dialect, is_general) else {
                        continue;
                    };
                    assert!(text.starts_with("start"), "{text}");
                }
            }
        });
    }
}
