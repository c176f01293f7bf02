//! This module parses the part of Go's template language that ApplicationSets use.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::TemplateResult;
use crate::yaml::{Node, Scalar};

/// These bound the recursion.
const MAX_TOKENS: usize = 120;
const MAX_NESTING: usize = 30;

/// A `Statement` is a stretch of text or one action of a template.
pub enum Statement {
    Text(String),
    Print(GoExpression),
    Declare(String, GoExpression),
    Assign(String, GoExpression),
    /// `with` is an `if` that also moves the dot.
    Branch {
        test: GoExpression,
        moves_dot: bool,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
}

/// A `GoExpression` yields a value. A pipeline is parsed into nested calls.
pub enum GoExpression {
    Literal(Node),
    Dot,
    Variable(String),
    Field(Box<GoExpression>, String),
    Call(String, Vec<GoExpression>),
}

#[derive(PartialEq)]
enum Token {
    Quoted(String),
    Word(String),
    Open,
    /// A closing parenthesis carries the fields that follow it at once, as in `(index . "a").b`.
    Close(String),
    Pipe,
}

enum Chunk {
    Text(String),
    Action(Vec<Token>),
}

type Tokens = Peekable<IntoIter<Token>>;

fn malformed<T>() -> TemplateResult<T> {
    Err("this template is malformed".to_owned())
}

pub fn parse(text: &str) -> TemplateResult<Vec<Statement>> {
    match block(&mut chunks(text)?.into_iter(), 0)? {
        (statements, None) => Ok(statements),
        _ => malformed(),
    }
}

fn chunks(mut rest: &str) -> TemplateResult<Vec<Chunk>> {
    let mut found = Vec::new();
    while let Some((text, action)) = rest.split_once("{{") {
        let trimmed = action.strip_prefix('-').filter(|action| action.starts_with(char::is_whitespace));
        found.push(Chunk::Text(if trimmed.is_some() { text.trim_end() } else { text }.to_owned()));
        let (tokens, after) = tokens(trimmed.unwrap_or(action))?;
        if !tokens.is_empty() {
            found.push(Chunk::Action(tokens));
        }
        rest = after;
    }
    found.push(Chunk::Text(rest.to_owned()));
    Ok(found)
}

/// Returns the tokens of one action, and the text after it.
fn tokens(mut rest: &str) -> TemplateResult<(Vec<Token>, &str)> {
    let word_end =
        |text: &str| text.find(|c: char| c.is_whitespace() || "()|}\"`:=".contains(c)).unwrap_or(text.len());
    let mut found = Vec::new();
    while found.len() <= MAX_TOKENS {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix("}}").or(rest.strip_prefix("-}}").map(str::trim_start)) {
            return Ok((found, after));
        }
        if let Some((_, after)) = rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            rest = after;
            continue;
        }
        let (token, length) = match rest.chars().next() {
            Some('(') => (Token::Open, 1),
            Some('|') => (Token::Pipe, 1),
            Some(')') => (Token::Close(rest[1..=word_end(&rest[1..])].to_owned()), 1 + word_end(&rest[1..])),
            Some(':' | '=') if rest.starts_with(":=") || rest.starts_with('=') => {
                let length = 1 + usize::from(rest.starts_with(':'));
                (Token::Word(rest[..length].to_owned()), length)
            }
            Some('`') => match rest[1..].split_once('`') {
                Some((raw, _)) => (Token::Quoted(raw.to_owned()), raw.len() + 2),
                None => return malformed(),
            },
            Some('"') => {
                // Go's usual escapes are JSON's.
                let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
                let Some(Ok(text)) = strings.next() else { return malformed() };
                (Token::Quoted(text), strings.byte_offset())
            }
            _ if word_end(rest) == 0 => return malformed(),
            _ => (Token::Word(rest[..word_end(rest)].to_owned()), word_end(rest)),
        };
        found.push(token);
        rest = &rest[length..];
    }
    Err("this template has an action that is too long".to_owned())
}

/// Parses statements up to an `else` or `end`, whose tokens it returns too.
fn block(chunks: &mut IntoIter<Chunk>, depth: usize) -> TemplateResult<(Vec<Statement>, Option<Tokens>)> {
    let mut statements = Vec::new();
    while let Some(chunk) = chunks.next() {
        let mut action = match chunk {
            Chunk::Text(text) => {
                statements.push(Statement::Text(text));
                continue;
            }
            Chunk::Action(action) => action,
        };
        let word = |at: usize| match action.get(at) {
            Some(Token::Word(word)) => word.as_str(),
            _ => "",
        };
        statements.push(match (word(0), word(1)) {
            ("else" | "end", _) => return Ok((statements, Some(action.into_iter().peekable()))),
            ("if" | "with", _) => branch(action.into_iter().peekable(), chunks, depth + 1)?,
            (keyword @ ("range" | "define" | "template" | "block"), _) => {
                return Err(format!("`{keyword}` in a template is not supported"));
            }
            (name, ":=") if name.starts_with('$') => {
                Statement::Declare(name.to_owned(), whole(action.split_off(2).into_iter().peekable())?)
            }
            (name, "=") if name.starts_with('$') => {
                Statement::Assign(name.to_owned(), whole(action.split_off(2).into_iter().peekable())?)
            }
            _ => Statement::Print(whole(action.into_iter().peekable())?),
        });
    }
    Ok((statements, None))
}

fn branch(mut action: Tokens, chunks: &mut IntoIter<Chunk>, depth: usize) -> TemplateResult<Statement> {
    if depth > MAX_NESTING {
        return Err("this template is nested too deeply".to_owned());
    }
    let takes = |action: &mut Tokens, word: &str| action.next_if_eq(&Token::Word(word.to_owned())).is_some();
    let moves_dot = takes(&mut action, "with");
    if !moves_dot && !takes(&mut action, "if") {
        return malformed();
    }
    let test = whole(action)?;
    let (then, Some(mut ending)) = block(chunks, depth)? else { return malformed() };
    let otherwise = if !takes(&mut ending, "else") {
        Vec::new()
    } else if ending.peek().is_some() {
        vec![branch(ending, chunks, depth + 1)?]
    } else {
        let (otherwise, Some(_)) = block(chunks, depth)? else { return malformed() };
        otherwise
    };
    Ok(Statement::Branch { test, moves_dot, then, otherwise })
}

/// Parses an expression that must use up all the tokens.
fn whole(mut tokens: Tokens) -> TemplateResult<GoExpression> {
    let expression = pipeline(&mut tokens)?;
    if tokens.next().is_some() { malformed() } else { Ok(expression) }
}

fn pipeline(tokens: &mut Tokens) -> TemplateResult<GoExpression> {
    let mut piped = None;
    loop {
        let mut operands = Vec::new();
        while let Some(token) = tokens.next_if(|token| !matches!(token, Token::Pipe | Token::Close(_))) {
            operands.push(operand(token, tokens)?);
        }
        let mut operands = operands.into_iter();
        let command = match operands.next() {
            Some(GoExpression::Call(name, none)) if none.is_empty() => {
                GoExpression::Call(name, operands.chain(piped).collect())
            }
            Some(only) if operands.len() == 0 && piped.is_none() => only,
            _ => return malformed(),
        };
        if tokens.next_if_eq(&Token::Pipe).is_none() {
            return Ok(command);
        }
        piped = Some(command);
    }
}

fn operand(token: Token, tokens: &mut Tokens) -> TemplateResult<GoExpression> {
    match token {
        Token::Quoted(text) => Ok(GoExpression::Literal(text.into())),
        Token::Open => match (pipeline(tokens)?, tokens.next()) {
            (inner, Some(Token::Close(path))) => fields(inner, &path),
            _ => malformed(),
        },
        Token::Word(word) if word == "." => Ok(GoExpression::Dot),
        Token::Word(word) if word.starts_with('.') => fields(GoExpression::Dot, &word),
        Token::Word(word) if word.starts_with('$') => {
            let (name, path) = word.split_at(word.find('.').unwrap_or(word.len()));
            fields(GoExpression::Variable(name.to_owned()), path)
        }
        Token::Word(word) if word == "true" || word == "false" || word.parse::<i64>().is_ok() => {
            Ok(GoExpression::Literal(Scalar::plain(&word).into()))
        }
        Token::Word(word) => Ok(GoExpression::Call(word, Vec::new())),
        Token::Pipe | Token::Close(_) => malformed(),
    }
}

fn fields(base: GoExpression, path: &str) -> TemplateResult<GoExpression> {
    let names: Vec<&str> = path.split('.').skip(1).collect();
    let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if names.len() > MAX_NESTING || !names.iter().all(is_name) {
        return malformed();
    }
    Ok(names.into_iter().fold(base, |inner, name| GoExpression::Field(Box::new(inner), name.to_owned())))
}
