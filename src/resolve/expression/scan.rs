//! Finds the expressions in a text. Everything else, other templates included, stays as it is.

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Literal(&'a str),
    /// `whole` includes the `${{` and `}}`.
    Expression {
        whole: &'a str,
        inner: &'a str,
    },
    /// A `${{` that is never closed.
    Unclosed(&'a str),
    /// GitOps Bridge's `{{.metadata.annotations.KEY}}`.
    BridgeFact {
        whole: &'a str,
        key: &'a str,
    },
    /// GitOps Bridge's `{{.metadata.labels.KEY}}`.
    BridgeLabel {
        whole: &'a str,
        key: &'a str,
    },
    /// Another template that only an ApplicationSet would have evaluated.
    BridgeOther(&'a str),
}

pub fn scan(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let (mut literal_start, mut from) = (0, 0);
    while let Some(open) = text[from..].find("{{").map(|at| from + at) {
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
        pieces.extend((start > literal_start).then(|| Piece::Literal(&text[literal_start..start])));
        pieces.push(piece);
        (literal_start, from) = (end, end);
    }
    pieces.extend((literal_start < text.len()).then(|| Piece::Literal(&text[literal_start..])));
    pieces
}

/// The first `}}` outside a quoted string.
fn expression_end(text: &str) -> Option<usize> {
    let (mut quote, mut is_escaped) = (None, false);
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

/// `text` starts with `{{`.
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
