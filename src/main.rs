fn main() -> std::process::ExitCode {
    sandbox_harden::run()
}
