//! The messages generated from `proto/`. None is public, so users never depend on a prost release.

#![allow(unreachable_pub, clippy::enum_variant_names, reason = "generated code")]
#![cfg_attr(not(feature = "media"), allow(dead_code))]

include!(concat!(env!("OUT_DIR"), "/tensorlog.rs"));
