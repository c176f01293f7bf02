//! The table in docs/reference/diagnostics.md lists the binary's own codes.

use std::fs;

use super::*;
use crate::support::assert_page_is_current;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/diagnostics.md");
const START: &str = "## Errors\n";

#[test]
fn the_documented_codes_have_not_drifted() {
    let sarif = fleet(&[]).run("validate --format sarif").ok().json();
    let table = |level: &str| {
        let rules = list(&sarif["runs"][0]["tool"]["driver"]["rules"]).iter();
        let rows = rules.filter(|rule| rule["defaultConfiguration"]["level"] == level).map(|rule| {
            format!("| `{}` | {} |\n", text(&rule["id"]), text(&rule["shortDescription"]["text"]))
        });
        format!("\n| Code | Meaning |\n|---|---|\n{}", rows.collect::<String>())
    };
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, _) = page.split_once(START).unwrap();
    let expected = format!("{introduction}{START}{}\n## Warnings\n{}", table("error"), table("warning"));
    assert_page_is_current(PAGE, &expected);
}
