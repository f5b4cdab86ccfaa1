//! Keeps the layer in memory once it is loaded.

fn main() {
    // The loader closes a layer with the last instance. Threads of the application may still have
    // destructors in its code, and its cache should serve the next instance.
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux" || system == "android") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
