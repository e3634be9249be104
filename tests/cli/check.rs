use crate::wire::*;
use crate::{output, tensorlog};

#[test]
fn a_proper_resume_is_clean() {
    let dir = run_of(&[hparam("lr", 0.1), curve("x", 0..9), text("t", 1, "hi")]);
    append(&dir, 2, &[restart(5), hparam("lr", 0.1), curve("x", 5..7)]);
    assert_eq!(output(&dir, "check ."), "0 problems in 1 run\n");
}

#[test]
fn each_fault_is_reported_once_with_its_place() {
    let double = value("x").plugin("scalars", "").bytes(8, tensor(DOUBLE, &[]).double(6, 0.1));
    let timeless =
        event(1).double(1, f64::NAN).bytes(5, message().bytes(1, value("x").float(2, 1.0)));
    let cases = [
        (
            [curve("x", [1]), vec![0; 64], curve("x", [2])].concat(),
            ".host: byte 39: a record's length",
        ),
        (curve("x", [1, 2])[..60].to_vec(), ".host: byte 39: the file ends 21 bytes into"),
        (curve("x", [5, 3, 1]), "run \".\", tag \"x\": the step goes back from 5 to 3"),
        (curve("x", [5, 3, 1]), "(and 1 more)"),
        ([scalar("x", 4, 1.0), scalar("x", 4, 2.0)].concat(), "step 4 has different values"),
        ([curve("x", [1]), text("x", 2, "")].concat(), "changes from scalar to text at step 2"),
        (double.at(6), "the scalar at step 6 is stored as f64"),
        (value("x").bytes(8, tensor(FLOAT, &[]).float(5, 1.0)).at(0), "names no plugin"),
        (text("x", 3, b"\xff"), "step 3 is not one that the text dashboard can show"),
        (record(timeless), "the wall time at step 1 is NaN"),
    ];
    for (file, expected) in cases {
        let outcome = tensorlog(run_of(&[file]), "check .");
        assert!(outcome.stdout.contains(expected), "{}", outcome.stdout);
        assert!(outcome.stdout.ends_with("\n1 problem in 1 run\n"), "{}", outcome.stdout);
        assert_eq!(outcome.status, 1);
    }
}

#[test]
fn no_logs_at_all_or_a_misleading_directory_name_is_not_clean() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(tensorlog(&dir, "check .").status, 1);
    append(dir.path().join("tfevents"), 1, &[]);
    assert!(tensorlog(&dir, "check .").stdout.contains("tfevents in its name"));
}
