use std::io::{BufRead, BufReader};

use crate::wire::*;
use crate::{assert_refused, output, spawn};

/// For each row of a chart, the column of its first dot.
fn first_dots(chart: &str) -> Vec<Option<usize>> {
    let rows = chart.lines().filter_map(|line| Some(line.split_once('│')?.1));
    rows.map(|row| row.chars().position(|c| c != ' ')).collect()
}

#[test]
fn a_rising_line_is_drawn_rising_even_at_huge_steps() {
    let points = (0..100).map(|n| scalar("x", (1 << 60) + n, n as f32));
    let chart = output(run_of(&points.collect::<Vec<_>>()), "plot . --tag x");
    let dots = first_dots(&chart);
    assert!(
        dots.is_sorted_by(|above, below| above > below) && dots.last() == Some(&Some(0)),
        "{chart}"
    );
    assert!(chart.contains("99.0 │") && chart.contains(" 0.0 │"), "{chart}");
    assert!(chart.ends_with(" .: 99.0 at step 1152921504606847075, 100 points\n"), "{chart}");
}

#[test]
fn one_spike_among_many_points_is_visible() {
    let points = (0..20_000).map(|step| scalar("x", step, f32::from(step == 12_345)));
    let chart = output(run_of(&points.collect::<Vec<_>>()), "plot . --tag x");
    assert!(first_dots(&chart)[0].is_some(), "{chart}");
}

#[test]
fn lone_points_and_values_that_are_not_finite_are_accounted_for() {
    let dir = run_of(&[scalar("one", 1, 5.0), scalar("nan", 1, f32::NAN)]);
    assert_eq!(first_dots(&output(&dir, "plot . --tag one")).iter().flatten().count(), 1);
    assert!(output(&dir, "plot . --tag nan").ends_with("NaN at step 1, 1 point, 1 not finite\n"));
    assert_refused(&dir, "plot . --tag other", "no scalar's tag matches");
}

#[test]
fn following_redraws_for_new_files_restarts_and_runs() {
    let dir = tempfile::tempdir().unwrap();
    let mut child = spawn(&dir, "plot . --tag x --follow");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut wait_for = |text| assert!(lines.any(|line| line.contains(text)), "{text}");

    wait_for("waiting for a scalar");
    append(dir.path().join("a"), 1, &[curve("x", 0..9)]);
    wait_for("a: 8.0 at step 8, 9 points");
    append(dir.path().join("a"), 2, &[purge(5)]);
    wait_for("a: 4.0 at step 4, 5 points");
    child.kill().unwrap();
    child.wait().unwrap();
}
