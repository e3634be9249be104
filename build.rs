//! Compiles `proto/` with protox, a protobuf compiler in Rust, so that nobody needs `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = ["event.proto", "summary.proto", "graph.proto", "plugins.proto"];
    let descriptors = protox::compile(files, ["proto"])?;
    prost_build::Config::new()
        // Ordered maps make equal messages encode to equal bytes.
        .btree_map(["."])
        .boxed(".tensorlog.Summary.Value.value.tensor")
        .compile_fds(descriptors)?;
    Ok(())
}
