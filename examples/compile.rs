//! Compiles a module and prints its optimized IR: `cargo run --example compile -- [FILE]`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = match std::env::args_os().nth(1) {
        Some(path) => std::fs::read(path)?,
        None => include_bytes!("shaders/tint.spvasm").to_vec(),
    };
    let mut module = nacre::load(bytes)?;
    nacre::Pipeline::default().run(&mut module)?;
    print!("{module}");
    Ok(())
}
