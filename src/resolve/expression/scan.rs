//! This module finds the expressions in a text. Everything else, other templates included, stays as it is.

/// A piece is one stretch of a text: an expression, a template that resembles one, or what lies between.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Literal(&'a str),
    /// `whole` includes the `${{` and `}}`.
    Expression {
        whole: &'a str,
        inner: &'a str,
    },
    /// This `${{` is never closed, so the piece takes the rest of the text.
    Unclosed(&'a str),
    /// This is GitOps Bridge's `{{.metadata.annotations.KEY}}`.
    BridgeFact {
        whole: &'a str,
        key: &'a str,
    },
    /// This is GitOps Bridge's `{{.metadata.labels.KEY}}`.
    BridgeLabel {
        whole: &'a str,
        key: &'a str,
    },
    /// This is another template that only an ApplicationSet would have evaluated.
    BridgeOther(&'a str),
}

/// Splits `text` into its pieces, in one pass.
pub fn scan(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut literal_start = 0;
    let mut from = 0;
    while let Some(open) = memchr::memmem::find(&text.as_bytes()[from..], b"{{").map(|at| from + at) {
        let before = &text[literal_start..open];
        let (start, piece, end) = if before.ends_with("$$") {
            (open - 2, Piece::Literal("${{"), open + 2)
        } else if before.ends_with('$') {
            match expression_end(&text[open + 2..]).map(|at| open + 2 + at) {
                Some(close) => {
                    let piece = Piece::Expression {
                        whole: &text[open - 1..close + 2],
                        inner: text[open + 2..close].trim(),
                    };
                    (open - 1, piece, close + 2)
                }
                None => (open - 1, Piece::Unclosed(&text[open - 1..]), text.len()),
            }
        } else if let Some((piece, length)) = bridge_form(&text[open..]) {
            (open, piece, open + length)
        } else {
            from = open + 1;
            continue;
        };
        if start > literal_start {
            pieces.push(Piece::Literal(&text[literal_start..start]));
        }
        pieces.push(piece);
        literal_start = end;
        from = end;
    }
    if literal_start < text.len() {
        pieces.push(Piece::Literal(&text[literal_start..]));
    }
    pieces
}

/// Returns the offset of the first `}}` outside a quoted string.
fn expression_end(text: &str) -> Option<usize> {
    let mut quote = None;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) if character == open => quote = None,
            (None, '"' | '\'') => quote = Some(character),
            (None, '}') if text[at..].starts_with("}}") => return Some(at),
            _ => {}
        }
    }
    None
}

/// Returns the GitOps Bridge template and its length, if the `{{` that starts `text` opens one.
fn bridge_form(text: &str) -> Option<(Piece<'_>, usize)> {
    let close = 2 + text[2..].find(['{', '}'])?;
    let whole = text.get(..close + 2).filter(|whole| whole.ends_with("}}"))?;
    let inner = text[2..close].trim();
    let key = |prefix: &str| {
        inner.strip_prefix(prefix).filter(|key| {
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        })
    };
    let is_parameter = |word: &str| {
        let word = word.strip_prefix('$').filter(|word| word.starts_with('.')).unwrap_or(word);
        let word = word.strip_prefix('.').unwrap_or(word);
        ["metadata.annotations", "metadata.labels", "values."].iter().any(|start| word.starts_with(start))
    };
    let is_cluster_field = matches!(inner.trim_start_matches('.'), "name" | "nameNormalized" | "server");
    let piece = match (key(".metadata.annotations."), key(".metadata.labels.")) {
        (Some(key), _) => Piece::BridgeFact { whole, key },
        (_, Some(key)) => Piece::BridgeLabel { whole, key },
        _ if is_cluster_field || inner.split([' ', '(']).any(is_parameter) => Piece::BridgeOther(whole),
        _ => return None,
    };
    Some((piece, whole.len()))
}
