//! Fuzzes the readers that `FUZZ_TARGET` names. See `fuzz/run`.
#![no_main]

use std::sync::LazyLock;

use sandbox_harden::fuzzing::{Role, run};

static ROLE: LazyLock<Role> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("trace") => Role::Trace,
    Ok("evidence" | "image") => Role::Evidence,
    Ok("documents") => Role::Baseline("compose.yaml"),
    Ok("script") => Role::Baseline("run.sh"),
    Ok("unit") => Role::Baseline("app.service"),
    Ok("quadlet") => Role::Baseline("app.container"),
    Ok("prose") => Role::ThreatAndProse,
    Ok("request") => Role::Request,
    Ok("review") => Role::Review,
    Ok("settings") => Role::Settings,
    _ => panic!("FUZZ_TARGET names no target"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    run(*ROLE, input).expect("the temporary folder cannot be written");
});
