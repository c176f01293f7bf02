//! This module implements the functions of Go, Sprig and Argo CD that addons' templates are known to call.

use super::{GoValue, MAX_TEXT_BYTES, TemplateResult, field, is_true};
use crate::import::clusters::normalized;
use crate::import::model::placeholder::{Placeholder, has_placeholders};
use crate::yaml::Node;

/// Returns a value as a template prints it.
pub fn text(value: &GoValue) -> TemplateResult<String> {
    match value.as_ref().map(Node::as_scalar) {
        None => Ok(String::new()),
        Some(Some(scalar)) => Ok(scalar.canonical().into_owned()),
        Some(None) => Err("the template prints a list or a map".to_owned()),
    }
}

/// Calls a function. `of_strings` says that the first argument is a map of strings, which gives an empty
/// one for a key that it lacks.
pub fn call(name: &str, arguments: &[GoValue], of_strings: bool) -> TemplateResult<GoValue> {
    let placeholder = |value: &GoValue| Placeholder::of(value.as_ref()?.as_string()?);
    let node: Node = match (name, arguments) {
        ("default", [fallback, value]) => return first_set(value, fallback),
        ("coalesce" | "or", [earlier @ .., last]) => {
            let mut chosen = last.clone();
            for value in earlier.iter().rev() {
                chosen = first_set(value, &chosen)?;
            }
            return Ok(chosen);
        }
        ("index" | "get", [map, keys @ ..]) => {
            let found = look_up(name, map, keys)?;
            return if of_strings || name == "get" { first_set(&found, &Some("".into())) } else { Ok(found) };
        }
        ("dig", [keys @ .., fallback, map]) => {
            let found = look_up(name, map, keys)?;
            return if placeholder(&found).is_some() {
                first_set(&found, fallback)
            } else {
                Ok(found.or(fallback.clone()))
            };
        }
        ("dict", []) => Node::default(),
        ("hasKey", [map, key]) if placeholder(map).is_none() => {
            let key = fixed_text(name, key)?;
            map.as_ref().is_some_and(|map| map.get(&key).is_some()).into()
        }
        ("not" | "empty", [value]) => (!is_true(value)?).into(),
        ("and", [earlier @ .., last]) => {
            for value in earlier {
                if !is_true(value)? {
                    return Ok(value.clone());
                }
            }
            return Ok(last.clone());
        }
        ("ternary", [yes, no, test]) => return Ok(if is_true(test)? { yes } else { no }.clone()),
        ("toString", [value]) => text(value)?.into(),
        ("quote", [None]) | ("squote", [None]) => "".into(),
        ("quote", [value]) => serde_json::Value::from(text(value)?).to_string().into(),
        ("squote", [value]) => format!("'{}'", text(value)?).into(),
        ("toJson", [value]) => serde_json::to_string(value).map_err(|error| error.to_string())?.into(),
        ("printf", [format, values @ ..]) => printf(&fixed_text(name, format)?, values)?.into(),
        _ => call_on_text(
            name,
            &arguments.iter().map(|value| fixed_text(name, value)).collect::<TemplateResult<Vec<_>>>()?,
        )?,
    };
    Ok(Some(node))
}

fn look_up(function: &str, map: &GoValue, keys: &[GoValue]) -> TemplateResult<GoValue> {
    let mut found = map.clone();
    for key in keys {
        let key = fixed_text(function, key)?;
        found = found.and_then(|map| field(&map, &key));
    }
    Ok(found)
}

/// Returns an argument's text, and fails if it depends on the cluster.
fn fixed_text(function: &str, value: &GoValue) -> TemplateResult<String> {
    let text = text(value)?;
    if has_placeholders(&text) {
        return Err(format!(
            "the template applies `{function}` to a cluster's data, which an expression cannot"
        ));
    }
    Ok(text)
}

/// Returns `value`, or `fallback` if that is empty. For a label or a fact, the placeholder keeps both.
fn first_set(value: &GoValue, fallback: &GoValue) -> TemplateResult<GoValue> {
    let placeholder = match value.as_ref().and_then(Node::as_string).and_then(Placeholder::of) {
        Some(Placeholder::Or(inner, empty)) if empty.is_empty() => *inner,
        Some(placeholder @ (Placeholder::Label(_) | Placeholder::Fact(_))) => placeholder,
        Some(_) => return Ok(value.clone()),
        None => return Ok(if is_true(value)? { value } else { fallback }.clone()),
    };
    Ok(Some(Placeholder::Or(Box::new(placeholder), text(fallback)?.into()).token().into()))
}

fn printf(format: &str, values: &[GoValue]) -> TemplateResult<String> {
    let format = format.replace("%v", "%s");
    let pieces: Vec<&str> = format.split("%s").collect();
    if pieces.len() != values.len() + 1 || pieces.iter().any(|piece| piece.contains('%')) {
        return Err("`printf` is supported with `%s` and `%v` only".to_owned());
    }
    let values = values.iter().map(text).chain([Ok(String::new())]);
    pieces.into_iter().zip(values).map(|(piece, value)| Ok(format!("{piece}{}", value?))).collect()
}

fn call_on_text(name: &str, arguments: &[String]) -> TemplateResult<Node> {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    Ok(match (name, arguments.as_slice()) {
        ("eq", [left, others @ ..]) => others.contains(left).into(),
        ("ne", [left, right]) => (left != right).into(),
        ("contains", [part, text]) => text.contains(part).into(),
        ("hasPrefix", [part, text]) => text.starts_with(part).into(),
        ("hasSuffix", [part, text]) => text.ends_with(part).into(),
        ("lower", [text]) => text.to_lowercase().into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("trim", [text]) => text.trim().into(),
        ("normalize", [text]) => normalized(text).into(),
        ("trimPrefix", [part, text]) => text.strip_prefix(part).unwrap_or(text).into(),
        ("trimSuffix", [part, text]) => text.strip_suffix(part).unwrap_or(text).into(),
        ("replace", [from, to, text]) if to.len().saturating_mul(text.len()) <= MAX_TEXT_BYTES => {
            text.replace(from, to).into()
        }
        ("trunc", [length, text]) if length.parse::<usize>().is_ok() => {
            text.chars().take(length.parse().unwrap_or(0)).collect::<String>().into()
        }
        _ if name.contains('.') => return Err(format!("with `goTemplate`, `{name}` needs a leading dot")),
        _ => {
            return Err(format!(
                "the template function `{name}` is not supported, or not with these arguments"
            ));
        }
    })
}
