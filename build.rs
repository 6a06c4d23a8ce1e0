//! Lets the binary find libtorch and ONNX Runtime with no environment variables set.

fn main() {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    let runtime = std::env::var("LIBTORCH").expect("LIBTORCH is set in .cargo/config.toml");
    println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/../lib/eyewitness:{runtime}/lib");
}
