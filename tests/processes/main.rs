//! How a writer fares when its process ends, is killed, forks or meets a limit.
//!
//! Each test starts this program again as a child that acts out one scene.

#[cfg(unix)]
mod checks;
#[cfg(unix)]
mod scenes;

use libtest_mimic::{Arguments, Trial};

#[cfg(unix)]
fn main() {
    match std::env::var(scenes::VARIABLE) {
        Ok(scene) => scenes::act(&scene),
        Err(_) => run(checks::all()),
    }
}

#[cfg(not(unix))]
fn main() {
    run(vec![
        Trial::test("these_tests_need_unix", || Err("not on Unix".into())).with_ignored_flag(true),
    ]);
}

fn run(trials: Vec<Trial>) {
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
