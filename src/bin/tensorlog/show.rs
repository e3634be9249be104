//! Text and numbers as they are printed.

use std::fmt::Display;
use std::io::{self, Write};

use serde_json::json;

/// Escapes what a terminal would obey: control characters, and those that reorder a line.
pub(crate) fn printable(text: impl Display) -> String {
    let mut safe = String::new();
    for c in text.to_string().chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

pub(crate) fn complain(level: &str, message: impl Display) {
    // If standard error fails, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{level}: {}", printable(message));
}

/// For people: 0.1 where the `f32` nearest to it was logged.
pub(crate) fn short(number: f64) -> String {
    let single = number as f32;
    if f64::from(single) == number { format!("{single:?}") } else { format!("{number:?}") }
}

/// For programs: every digit, and TensorBoard's strings for what JSON has no number for.
pub(crate) fn exact(number: f64) -> serde_json::Value {
    match number {
        f64::INFINITY => json!("Infinity"),
        f64::NEG_INFINITY => json!("-Infinity"),
        _ if number.is_nan() => json!("NaN"),
        _ => json!(number),
    }
}

/// `1 file`, `2 files`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
