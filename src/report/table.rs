//! This module lays text out in columns.

use crate::text::{padded, printable, width};

/// Wider cells push their row's later cells along, and do not widen every row.
const MAX_ALIGNED: usize = 60;

/// Returns one line for each row, with the cells of a column below one another.
pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        for (cell, widest) in row.iter().zip(&mut widths) {
            if width(cell) <= MAX_ALIGNED {
                *widest = width(cell).max(*widest);
            }
        }
    }
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| padded(cell, *width)).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
