//! This module reads Kubernetes' quantities, such as `500m`, `1Gi` and `1e3`.

use serde_json::Value;

/// Returns a quantity in billionths, rounded away from zero as the server does. A huge one saturates.
pub fn parse(value: &Value) -> Option<i128> {
    match value {
        Value::String(text) => parse_text(text.trim()),
        Value::Number(number) => parse_text(&number.to_string()),
        _ => None,
    }
}

/// Returns the one spelling that all equal quantities share.
pub fn canonical(billionths: i128) -> Value {
    format!("{billionths}n").into()
}

fn parse_text(text: &str) -> Option<i128> {
    if text.is_empty() {
        return None;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, rest) = split_digits(unsigned);
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (power_of_two, power_of_ten) = powers(suffix)?;

    // Later digits are too small to count, and would overflow.
    let fraction = &fraction[..fraction.len().min(18)];
    let mut digits: i128 = 0;
    for digit in whole.bytes().chain(fraction.bytes()) {
        digits = digits.saturating_mul(10).saturating_add((digit - b'0').into());
    }
    let digits = digits.saturating_mul(1 << power_of_two);
    let exponent = i64::from(power_of_ten) + 9 - fraction.len() as i64;
    let scale = 10_i128.saturating_pow(exponent.unsigned_abs().min(64) as u32);
    let size = if exponent < 0 {
        digits / scale + i128::from(digits % scale != 0)
    } else {
        digits.saturating_mul(scale)
    };
    Some(if text.starts_with('-') { -size } else { size })
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// Returns the powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(usize, i32)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((10 * (index + 1), 0));
    }
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, 3 * index as i32 - 9));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::random::{for_all, for_mutated};

    #[test]
    fn equal_quantities_have_one_value() {
        for (one, other) in [
            (json!("1Gi"), json!("1024Mi")),
            (json!("1.5Gi"), json!(1_610_612_736)),
            (json!("500m"), json!(0.5)),
            (json!("1e3"), json!("1k")),
            (json!("1E"), json!("1E18")),
            (json!("0.1n"), json!("1n")),
        ] {
            assert!(parse(&one).is_some() && parse(&one) == parse(&other), "{one}");
        }
        assert!(parse(&json!("1G")) < parse(&json!("1Gi")));
    }

    #[test]
    fn odd_text_is_refused_or_saturates() {
        for text in ["", "1GB", "1gi", "1K", "1 Gi", "one", "1e", "1.2.3", "é"] {
            assert_eq!(parse(&json!(text)), None, "{text}");
        }
        for text in ["1e2147483647", "1e-2147483648", &"9".repeat(99), &format!("-{}Ei", "9".repeat(99))] {
            assert!(parse(&json!(text)).is_some(), "{text}");
        }
    }

    #[test]
    fn a_suffix_scales_the_number() {
        for_all(200, -1_000_000..1_000_000_i128, |number| {
            for (suffix, billionths) in
                [("n", 1), ("m", 1_000_000), ("e-1", 100_000_000), ("Ki", 1_024_000_000_000)]
            {
                assert_eq!(parse_text(&format!("{number}{suffix}")), Some(number * billionths), "{suffix}");
            }
        });
    }

    #[test]
    fn the_canonical_spelling_has_the_same_value() {
        for_mutated(500, &["-1.5Gi", "500m", "+12e-3"], "-|.|0|99999999999999|e|E|Ei|n|é", &|text| {
            let Some(billionths) = parse_text(text) else { return };
            assert_eq!(parse(&canonical(billionths)), Some(billionths));
        });
    }
}
