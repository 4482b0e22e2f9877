//! The signal on which a run stops shows no other phase.

use super::*;

fn phases(signal: &str, after: &str) -> String {
    let calls = format!(
        "rt_sigaction({signal}, {{sa_handler=0x678ec0}}, NULL, 8) = 0
        --- {signal} {{si_signo={signal}, si_code=SI_USER, si_pid=0, si_uid=0}} ---\n{after}"
    );
    recorded(&calls, "").run(&["derive", "r.yaml", "--format", "markdown"]).stdout
}

#[test]
fn a_signal_begins_its_phase_only_if_the_run_goes_on() {
    for (signal, phase) in [("SIGUSR1", "log rotation"), ("SIGHUP", "reload")] {
        let stopped = phases(signal, "");
        assert!(stopped.contains(&format!("| {phase} | no sign | {signal} stops it")), "{stopped}");
        assert!(stopped.contains(&format!("it stopped on {signal}")), "{stopped}");
        for after in ["accept(3, NULL, NULL) = 4", "--- SIGTERM {si_signo=SIGTERM, si_pid=0} ---"] {
            assert!(phases(signal, after).contains(&format!("| {phase} | seen |")), "{after}");
        }
    }
}
