//! Handlebars parses the inside of `${{ }}`. Its renderer is not used: that yields only text, and
//! an expression that is a whole value keeps its type.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use handlebars::template::{HelperTemplate, Parameter, TemplateElement};
use handlebars::{JsonValue, Path, PathSeg, Template};

use crate::text::did_you_mean;
use crate::yaml::{Kind, Node, Scalar, Text};

const HELPERS: [&str; 3] = ["default", "optional", "string"];
/// Handlebars' parser recurses and backtracks, so it gets only short, shallow input.
const MAX_LENGTH: usize = 2000;
const MAX_BRACKETS: usize = 12;

/// An expression is the parsed inside of one `${{ }}`.
#[derive(Debug)]
pub enum Expression {
    Literal(Node),
    Path(Vec<Text>),
    /// This yields the first of its arguments that is there.
    Default(Vec<Expression>),
    Optional(Box<Expression>),
    String(Box<Expression>),
}

/// A mistake is what is wrong with an expression. It becomes a diagnostic once its place is known.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub problem: String,
    pub help: String,
}

impl Mistake {
    pub fn new(problem: impl Into<String>, help: impl Into<String>) -> Self {
        Self { problem: problem.into(), help: help.into() }
    }
}

type Parsed = Result<Expression, Mistake>;

/// Parses the inside of a `${{ }}`. The result is cached, since every cluster evaluates the same few expressions.
pub fn parse(inner: &str) -> Rc<Parsed> {
    thread_local! {
        static PARSED: RefCell<HashMap<String, Rc<Parsed>>> = RefCell::default();
    }
    PARSED.with_borrow_mut(|parsed| match parsed.get(inner) {
        Some(found) => found.clone(),
        None => parsed.entry(inner.to_owned()).or_insert(Rc::new(compile(inner))).clone(),
    })
}

fn malformed() -> Mistake {
    Mistake::new(
        "this expression is malformed",
        "write a path, as in ${{ cluster.facts.region }}, or a helper and its arguments, as in \
         ${{ default cluster.facts.region \"eu-west-1\" }}; `$${{` is a literal `${{`",
    )
}

fn compile(inner: &str) -> Parsed {
    if inner.len() > MAX_LENGTH || inner.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err(Mistake::new(
            "this expression is too long or too deeply nested",
            "split it up, or use `variants`",
        ));
    }
    // Handlebars keeps no number's spelling, so `1.30` would silently become 1.3.
    let words = inner.split(['"', '\'']).step_by(2).flat_map(|unquoted| unquoted.split([' ', '(', ')']));
    if let Some(word) = words
        .map(Scalar::plain)
        .find(|word| matches!(word.kind, Kind::Integer | Kind::Float) && word.lossy_reading().is_some())
    {
        return Err(Mistake::new(
            format!("unquoted {} is read as {}", word.text, word.canonical()),
            format!("write \"{}\" for text", word.text),
        ));
    }
    // It is parsed as the arguments of a dummy helper, so that a literal can stand alone.
    let template = Template::compile(&format!("{{{{_ {inner} }}}}")).map_err(|_| malformed())?;
    match template.elements.as_slice() {
        [TemplateElement::Expression(call)] if call.hash.is_empty() => match call.params.as_slice() {
            [only] => parameter(only),
            [name, arguments @ ..] => helper(name.as_name().ok_or_else(malformed)?, arguments),
            [] => Err(malformed()),
        },
        _ => Err(malformed()),
    }
}

fn parameter(parameter: &Parameter) -> Parsed {
    match parameter {
        Parameter::Literal(JsonValue::String(text)) => Ok(Expression::Literal(text.as_str().into())),
        Parameter::Literal(JsonValue::Array(items)) if items.is_empty() => {
            Ok(Expression::Literal(Vec::new().into()))
        }
        Parameter::Literal(JsonValue::Object(map)) if map.is_empty() => {
            Ok(Expression::Literal(Node::default()))
        }
        Parameter::Literal(value @ (JsonValue::Bool(_) | JsonValue::Number(_) | JsonValue::Null)) => {
            Ok(Expression::Literal(Scalar::plain(&value.to_string()).into()))
        }
        Parameter::Path(Path::Relative((segments, _))) => {
            let names = segments.iter().map(|segment| match segment {
                PathSeg::Named(name) => Ok(Text::from(name)),
                _ => Err(malformed()),
            });
            names.collect::<Result<_, _>>().map(Expression::Path)
        }
        Parameter::Subexpression(inner) => match inner.as_element() {
            TemplateElement::Expression(call) => subexpression(call),
            _ => Err(malformed()),
        },
        _ => Err(malformed()),
    }
}

fn subexpression(call: &HelperTemplate) -> Parsed {
    if !call.hash.is_empty() {
        return Err(malformed());
    }
    if call.params.is_empty() {
        return parameter(&call.name);
    }
    helper(call.name.as_name().ok_or_else(malformed)?, &call.params)
}

fn helper(name: &str, arguments: &[Parameter]) -> Parsed {
    let mut arguments = arguments.iter().map(parameter).collect::<Result<Vec<_>, _>>()?;
    match (name, arguments.len()) {
        ("default", 2..) => {
            // Helm users write the fallback first. A literal is always there, so it can only be the fallback.
            arguments.sort_by_key(|argument| matches!(argument, Expression::Literal(_)));
            Ok(Expression::Default(arguments))
        }
        ("optional", 1) => Ok(Expression::Optional(Box::new(arguments.remove(0)))),
        ("string", 1) => Ok(Expression::String(Box::new(arguments.remove(0)))),
        _ if HELPERS.contains(&name) => Err(Mistake::new(
            format!("`{name}` has the wrong number of arguments"),
            "write `default VALUE FALLBACK`, `optional VALUE` or `string VALUE`, and nest them in parentheses",
        )),
        _ => Err(Mistake::new(
            format!("unknown helper `{name}`"),
            did_you_mean(name, HELPERS, "use another helper"),
        )),
    }
}
