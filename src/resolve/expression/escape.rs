//! This module writes text so that evaluating it gives that very text.

use super::scan::{Piece, scan};

/// Returns the text with each expression and each GitOps Bridge template in it made literal.
pub fn escape(text: &str) -> String {
    let mut written = String::new();
    for piece in scan(&text.replace("${{", "$${{")) {
        match piece {
            Piece::Literal("${{") => written.push_str("$${{"),
            Piece::Literal(whole) | Piece::Unclosed(whole) | Piece::Expression { whole, .. } => {
                written.push_str(whole)
            }
            Piece::BridgeFact { whole, .. }
            | Piece::BridgeLabel { whole, .. }
            | Piece::BridgeOther(whole) => {
                push_expression("\"{{\"", &mut written);
                written.push_str(&whole[2..]);
            }
        }
    }
    written
}

/// Appends an expression. A `$` just before it would make it literal, so that becomes an expression too.
pub fn push_expression(inner: &str, written: &mut String) {
    let dollars = written.split_off(written.trim_end_matches('$').len());
    if !dollars.is_empty() {
        written.push_str(&format!("${{{{ \"{dollars}\" }}}}"));
    }
    written.push_str(&format!("${{{{ {inner} }}}}"));
}
