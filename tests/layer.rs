//! `nacre layer`, with a shell for its program. `crates/layer/tests/run` tries it with Vulkan.

#![cfg(unix)]

use std::process::Command;

/// The exit status, standard output and standard error. Any file will do for the library.
fn layer(options: &[&str], script: &str, environment: &[(&str, &str)]) -> (i32, String, String) {
    let nacre = env!("CARGO_BIN_EXE_nacre");
    let mut command = Command::new(nacre);
    command.args(["layer", "--library", nacre]).args(options).args(["--", "/bin/sh", "-c", script]);
    let output = command.env_clear().envs(environment.iter().copied()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn the_layer_comes_first_and_the_users_own_stay() {
    let script = r#"echo "$VK_INSTANCE_LAYERS ${VK_LAYER_PATH#*:} $NACRE_LAYER_SKIP"; /bin/cat "${VK_LAYER_PATH%%:*}"/*.json"#;
    let environment = [("VK_INSTANCE_LAYERS", "other"), ("VK_LAYER_PATH", "/layers")];
    let (_, printed, _) = layer(&["--skip", "0-7"], script, &environment);
    let (variables, manifest) = printed.split_once('\n').unwrap();
    assert_eq!(variables, "VK_LAYER_NACRE_optimizer:other /layers 0-7");
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
    assert_eq!(manifest["layer"]["library_path"], env!("CARGO_BIN_EXE_nacre"));
}

#[test]
fn the_summary_counts_only_this_runs_lines() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let options = ["--log", log.to_str().unwrap()];
    let script = r#"printf 'swapped\t1\nkept\t2\nswapped\t3\n' >>"$NACRE_LAYER_LOG""#;
    for _ in 0..2 {
        assert_eq!(layer(&options, script, &[]).2, "nacre layer: 2 shaders swapped, 1 kept\n");
    }
    assert!(layer(&options, "true", &[]).2.contains("warning: the layer saw no shader"));
}

#[test]
fn the_status_is_the_programs() {
    assert_eq!(layer(&[], "exit 7", &[]).0, 7);
    assert_eq!(layer(&[], "kill -TERM $$", &[]).0, 128 + 15);
}

#[cfg(target_os = "linux")]
#[test]
fn the_installed_manifest_is_the_commands() {
    let built = tempfile::tempdir().unwrap();
    std::fs::write(built.path().join("libnacre_layer.so"), "").unwrap();
    let prefix = built.path().join(r#"a "b" \c"#);
    let mut install = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/layer/install"));
    install.arg(&prefix).env("BUILT", built.path()).env_remove("DESTDIR").env_remove("LIBDIR");
    assert!(install.status().unwrap().success());

    let mut command = Command::new(env!("CARGO_BIN_EXE_nacre"));
    command.args(["layer", "--manifest", "--library"]).arg(prefix.join("lib/libnacre_layer.so"));
    let installed = std::fs::read_to_string(prefix.join("share/vulkan/explicit_layer.d/nacre.json"));
    assert_eq!(installed.unwrap(), String::from_utf8(command.output().unwrap().stdout).unwrap());
}
