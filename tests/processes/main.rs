//! How a writer fares when its process ends, is killed, forks or meets a limit.
//!
//! Each test starts this program again as a child that acts out one scene.

mod checks;
mod scenes;
#[cfg(unix)]
mod unix_scenes;

use libtest_mimic::Arguments;

fn main() {
    match std::env::var(scenes::VARIABLE) {
        Ok(scene) => scenes::act(&scene),
        Err(_) => libtest_mimic::run(&Arguments::from_args(), checks::all()).exit(),
    }
}
