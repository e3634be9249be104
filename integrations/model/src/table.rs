//! The table of a model's parameters.

use crate::{Parameter, Tensor};

/// A heading, a row for each parameter, and the total.
pub(crate) fn rows<T: Tensor>(parameters: &[Parameter<T>]) -> Vec<[String; 4]> {
    let mut rows = vec![["Layer", "Shape", "Type", "Parameters"].map(String::from)];
    let mut total = 0;
    for Parameter { name, weights, is_tied, .. } in parameters {
        let shape = weights.shape();
        let count = shape.iter().product();
        let note = if *is_tied { " (tied)" } else { "" };
        total += if *is_tied { 0 } else { count };
        rows.push([name.clone(), format!("{shape:?}"), weights.type_name(), grouped(count) + note]);
    }
    rows.push(["Total".to_owned(), String::new(), String::new(), grouped(total)]);
    rows
}

/// With a comma between thousands.
fn grouped(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_are_grouped_in_thousands() {
        let counts = [0, 999, 1000, 124_009_008].map(super::grouped);
        assert_eq!(counts, ["0", "999", "1,000", "124,009,008"]);
    }
}
