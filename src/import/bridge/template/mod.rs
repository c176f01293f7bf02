//! Renders an ApplicationSet's templates as its controller does, in both dialects.

mod functions;
mod parse;

use parse::{Expression, Statement};

use super::placeholder::{Placeholder, has_holes, map_text};
use super::unconvertible;
use crate::diagnostic::Result;
use crate::yaml::{Kind, Node};

const MAX_TEXT_BYTES: usize = 4 << 20;

/// Fails with the reason.
type Outcome<T> = std::result::Result<T, String>;
/// `None` is Go's "no value".
type Value = Option<Node>;

#[derive(Clone, Copy)]
pub enum Dialect {
    /// `{{metadata.labels.x}}`, which stays as it is where there is no such parameter.
    Plain,
    /// `is_strict` is `missingkey=error`.
    Go { is_strict: bool },
}

pub struct Renderer<'a> {
    pub dialect: Dialect,
    pub parameters: &'a Node,
    /// Whether the parameters stand for any cluster, and not for one.
    pub is_general: bool,
}

impl Renderer<'_> {
    pub fn node(&self, template: &Node) -> Result<Node> {
        map_text(template, &mut |text, node| {
            self.text(text).map_err(|reason| unconvertible(reason, node.span))
        })
    }

    fn text(&self, template: &str) -> Outcome<String> {
        let mut out = String::new();
        match self.dialect {
            _ if !template.contains("{{") => out.push_str(template),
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

    fn substitute(&self, mut rest: &str, out: &mut String) -> Outcome<()> {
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

    /// A generator's value that only some clusters get. The others must then have a fact of that name.
    fn unset_value(&self, key: &str) -> Value {
        self.is_general.then(|| Placeholder::Fact(key.into()).token().into())
    }

    fn run(
        &self,
        statements: &[Statement],
        dot: &Value,
        variables: &mut Vec<(String, Value)>,
        out: &mut String,
    ) -> Outcome<()> {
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
                    known.ok_or_else(|| format!("the template has no variable `{name}`"))?.1 = value;
                }
                Statement::Declare(name, expression) => {
                    let value = self.evaluate(expression, dot, variables)?;
                    variables.push((name.clone(), value));
                }
                Statement::Branch { test, moves_dot, then, otherwise } => {
                    let value = self.evaluate(test, dot, variables)?;
                    match is_true(&value)? {
                        true => self.run(then, if *moves_dot { &value } else { dot }, variables, out)?,
                        false => self.run(otherwise, dot, variables, out)?,
                    }
                }
            }
            check_size(out)?;
        }
        variables.truncate(outer);
        Ok(())
    }

    fn print(&self, value: Value, expression: &Expression) -> Outcome<String> {
        let unset = || match expression {
            Expression::Field(base, key) if matches!(&**base, Expression::Field(_, map) if map == "values") => {
                self.unset_value(key)
            }
            _ => None,
        };
        match (value.or_else(unset), expression) {
            (Some(node), _) if !node.is_null() => functions::text(&Some(node)),
            _ if !self.is_general => Ok("<no value>".to_owned()),
            (_, Expression::Field(_, key)) => {
                Err(format!("the template reads `{key}` from something that has none"))
            }
            _ => Err("the template reads something that no cluster has".to_owned()),
        }
    }

    fn evaluate(
        &self,
        expression: &Expression,
        dot: &Value,
        variables: &[(String, Value)],
    ) -> Outcome<Value> {
        match expression {
            Expression::Literal(node) => Ok(Some(node.clone())),
            Expression::Dot => Ok(dot.clone()),
            Expression::Variable(name) => {
                let found = variables.iter().rev().find(|(known, _)| known == name);
                found
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| format!("the template has no variable `{name}`"))
            }
            Expression::Field(base, key) => {
                let value = self.evaluate(base, dot, variables)?.and_then(|base| field(&base, key));
                match (value, self.dialect) {
                    (None, Dialect::Go { is_strict: true }) if !self.is_general => {
                        Err(format!("the template reads `{key}`, which is not set"))
                    }
                    (value, _) => Ok(value),
                }
            }
            Expression::Call(name, arguments) => {
                let values = arguments.iter().map(|argument| self.evaluate(argument, dot, variables));
                // These two maps hold strings, so `index` gives an empty one for a key that they lack.
                let of_strings = matches!(arguments.first(), Some(Expression::Field(_, map)) if map == "labels" || map == "annotations");
                let value = functions::call(name, &values.collect::<Outcome<Vec<_>>>()?, of_strings)?;
                value.iter().filter_map(Node::as_written).try_for_each(check_size)?;
                Ok(value)
            }
        }
    }
}

fn check_size(text: &str) -> Outcome<()> {
    if text.len() > MAX_TEXT_BYTES { Err("this template yields too much text".to_owned()) } else { Ok(()) }
}

fn field(node: &Node, key: &str) -> Value {
    match node.as_string().and_then(Placeholder::of) {
        Some(Placeholder::Labels) => Some(Placeholder::Label(key.into()).token().into()),
        Some(Placeholder::Facts) => Some(Placeholder::Fact(key.into()).token().into()),
        _ => node.get(key).cloned(),
    }
}

fn is_true(value: &Value) -> Outcome<bool> {
    let Some(node) = value else { return Ok(false) };
    match (node.kind(), node.as_written()) {
        (_, Some(text)) if has_holes(text) => {
            Err("the template tests a cluster's data, which an expression cannot".to_owned())
        }
        (Some(Kind::Bool(flag)), _) => Ok(flag),
        (Some(Kind::Integer | Kind::Float), text) => Ok(text != Some("0")),
        (Some(_), text) => Ok(text.is_some_and(|text| !text.is_empty())),
        (None, _) => Ok(!node.entries().is_empty() || node.as_list().is_some_and(|items| !items.is_empty())),
    }
}
