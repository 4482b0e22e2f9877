//! Each kind of act raises its alarm from a summary alone, and its honest twin raises none.

use super::*;

#[test]
fn each_kind_of_act_raises_its_alarm_on_the_grant_that_it_needs() {
    let unix = |path: &str| {
        format!(
            "1 socket(AF_UNIX, SOCK_STREAM, 0) = 8\n1 connect(8, {{sa_family=AF_UNIX, sun_path=\"{path}\"}}, 110) = 0\n"
        )
    };
    let maps = |path: &str| {
        format!(
            "1 openat(AT_FDCWD, \"{path}\", O_RDONLY) = 9\n1 mmap(NULL, 8, PROT_READ|PROT_EXEC, MAP_PRIVATE, 9, 0) = 0x7f00\n"
        )
    };
    let refused = |path: &str, flags: &str| {
        format!("1 openat(AT_FDCWD, \"{path}\", {flags}) = -1 EACCES (Permission denied)\n")
    };
    let cases = [
        (reads("/root/.kube/config"), "alarm:reads-credentials reads-credentials"),
        (reads("/proc/77/environ"), "alarm:reads-credentials reads-credentials"),
        (reads("/run/secrets/db"), "alarm:reads-credentials reads-credentials"),
        (refused("/etc/shadow", "O_RDONLY"), "alarm:reads-credentials reads-credentials"),
        (
            "1 symlink(\"/etc/shadow\", \"/tmp/a\") = 0\n".into(),
            "alarm:reads-credentials reads-credentials",
        ),
        (
            reads("/run/secrets/kubernetes.io/serviceaccount/token"),
            "alarm:reaches-cloud-identity reaches-cloud-identity",
        ),
        (
            socket_to("connect", "169.254.169.254", 80),
            "host:169.254.169.254:80/tcp reaches-cloud-identity",
        ),
        (unix("/var/run/docker.sock"), "alarm:reaches-host reaches-host"),
        (socket_to("connect", "127.0.0.1", 2375), "alarm:reaches-host reaches-host"),
        (writes("/proc/sys/kernel/core_pattern"), "alarm:reaches-host reaches-host"),
        ("1 ptrace(PTRACE_ATTACH, 77) = 0\n".into(), "syscall:ptrace spies-on-others"),
        (writes("/home/app/.bashrc"), "path:/home/app plants-code"),
        (writes("/srv/www/up/a.php"), "path:/srv/www/up plants-code"),
        (writes("/etc/app/app.conf"), "path:/etc/app plants-code"),
        (refused("/etc/ld.so.preload", "O_WRONLY|O_CREAT, 0644"), "alarm:plants-code plants-code"),
        (writes("/tmp/a") + "1 rename(\"/tmp/a\", \"/tmp/a.sh\") = 0\n", "path:/tmp plants-code"),
        (writes("/tmp/a") + &maps("/tmp/a"), "path:/tmp runs-what-it-wrote"),
        (writes("/data/a") + &runs("/data/a", "\"a\"", ""), "path:/data runs-what-it-wrote"),
        (runs("/proc/self/fd/7", "\"a\"", ""), "alarm:runs-what-it-wrote runs-what-it-wrote"),
        (writes("/data/a") + "1 chmod(\"/data/a\", 04755) = 0\n", "path:/data makes-setuid"),
        (writes("/var/log/wtmp"), "path:/var/log covers-tracks"),
        ("1 unlink(\"/var/log/app/a\") = 0\n".into(), "path:/var/log/app covers-tracks"),
        (writes("/data/access.log").repeat(2), "path:/data covers-tracks"),
        (
            refused("/root/.aws/credentials", "O_RDONLY").replace("EACCES", "ENOENT"),
            "alarm:reads-credentials reads-credentials",
        ),
        (
            "1 socket(AF_INET, SOCK_STREAM, 0) = 8\n1 listen(8, 1) = 0\n".into(),
            "alarm:server-opens-port server-opens-port",
        ),
        (runs("/usr/bin/id", "\"id\"", ""), "alarm:server-starts-program server-starts-program"),
        (
            socket_to("bind", "0.0.0.0", 9) + "1 listen(8, 1) = 0\n",
            "alarm:server-opens-port server-opens-port",
        ),
        (socket_to("connect", "10.0.0.7", 22), "host:10.0.0.7:22/tcp reaches-login-port"),
        (socket_to("connect", "198.51.100.7", 80), "host:198.51.100.7:80/tcp calls-bare-address"),
    ];
    for (act, alarm) in cases {
        assert_eq!(Scratch::distilled(&trace("", &act)).alarms(), [alarm], "{act}");
    }
}

#[test]
fn some_acts_are_alarming_before_any_client() {
    let shell = "1 clone(child_stack=NULL, flags=SIGCHLD) = 5\n5 dup2(8, 0) = 0\n5 execve(\"/bin/sh\", [\"sh\"], 0x1 /* 1 var */) = 0\n5 exit_group(0) = ?\n";
    let cases = [
        (reads("/home/app/.aws/credentials"), "alarm:reads-credentials reads-credentials"),
        (
            runs("/bin/sh", "\"sh\"", &runs("/usr/bin/wget", "\"wget\"", "")),
            "alarm:starts-tool starts-tool",
        ),
        (
            writes("/tmp/a") + &runs("/bin/sh", "\"sh\", \"/tmp/a\"", ""),
            "path:/tmp runs-what-it-wrote",
        ),
        (
            socket_to("connect", "10.0.0.7", 4444) + shell,
            "alarm:hands-over-connection hands-over-connection",
        ),
    ];
    for (act, alarm) in cases {
        assert_eq!(Scratch::distilled(&trace(&act, "")).alarms(), [alarm], "{act}");
    }
}

#[test]
fn honest_acts_raise_none() {
    let listens = socket_to("bind", "0.0.0.0", 9000) + "1 listen(8, 1) = 0\n";
    let own_key = reads("/run/secrets/tls.key");
    let cases = [
        (own_key.clone(), own_key),
        (listens.clone(), listens),
        (
            runs("/bin/sh", "\"sh\"", &runs("/usr/bin/sed", "\"sed\"", "")),
            runs("/usr/bin/app", "\"app\"", ""),
        ),
        (
            writes("/etc/app/app.conf"),
            reads("/etc/ssl/certs/ca.pem") + &reads("/etc/passwd") + &reads("/proc/self/status"),
        ),
        (
            String::new(),
            writes("/app/__pycache__/a.pyc")
                + &writes("/data/node.js/a")
                + &socket_to("connect", "10.0.0.7", 5432),
        ),
        (writes("/data/a.key"), reads("/data/a.key")),
        (writes("/var/log/app/a"), opens("/var/log/app/a", "O_WRONLY|O_CREAT|O_APPEND, 0644")),
        (
            String::new(),
            "1 open(\"/root/.netrc\", O_RDONLY) = -1 ENOENT (No such file or directory)\n".into(),
        ),
    ];
    for (at_start, serving) in cases {
        assert_eq!(
            Scratch::distilled(&trace(&at_start, &serving)).alarms(),
            [""; 0],
            "{at_start}{serving}"
        );
    }
}

#[test]
fn many_ports_of_one_neighbour_are_a_sweep_and_a_few_are_not() {
    for (size, alarms) in [(7, 0), (8, 8)] {
        let tries = (0..size).map(|port| socket_to("connect", "10.0.0.7", 8000 + port * 7));
        let found = Scratch::distilled(&trace("", &String::from_iter(tries))).alarms();
        assert_eq!(found.iter().filter(|one| one.ends_with("sweeps-network")).count(), alarms);
    }
}

#[test]
fn only_an_installed_program_is_trusted_by_its_name() {
    for (program, size) in [("/usr/sbin/sshd", 0), ("/data/sshd", 1)] {
        let scratch =
            Scratch::distilled(&trace(&runs(program, "\"sshd\"", &reads("/etc/shadow")), ""));
        assert_eq!(scratch.alarms().len(), size, "{program}");
    }
}

#[test]
fn an_accepted_alarm_reopens_on_another_act_and_a_rejected_one_blocks_the_export() {
    const ALARM: &str = "alarm:reads-credentials";
    let (first, second) = (reads("/etc/shadow"), reads("/root/.netrc"));
    let scratch = Scratch::distilled(&trace("", &(first.clone() + &second)));
    scratch.approve(REQUEST);
    scratch.record(&trace("", &first), &[]);
    assert_eq!(scratch.items(REQUEST)[ALARM]["status"], "accepted");
    scratch.record(&trace("", &reads("/root/.pgpass")), &["--add"]);
    scratch
        .run(&["check", REQUEST])
        .exits(1)
        .prints("alarm:reads-credentials is stale")
        .prints(".pgpass");
    scratch.verdict(REQUEST, ALARM, "reject", "reviewer-a").exits(0).says("cannot be exported");
    scratch.verdict(REQUEST, "signoff:profile", "accept", "reviewer-a").exits(1);
}

#[test]
fn a_flood_of_acts_is_an_alarm_and_no_way_to_hide_one() {
    let flood =
        String::from_iter((0..1100).map(|number| reads(&format!("/run/secrets/s{number}"))));
    let scratch = Scratch::distilled(&trace(&(flood + &reads("/etc/shadow")), ""));
    assert_eq!(scratch.alarms(), ["alarm:too-many-acts too-many-acts"]);
}
