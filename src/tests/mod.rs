//! Tests of the whole writer against a store that misbehaves on cue.

mod callbacks;
mod faults;
mod isolation;
mod model;
mod mounts;
mod resuming;
mod scripted;
mod stalls;
mod stress;
