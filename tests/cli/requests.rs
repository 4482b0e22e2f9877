//! Small requests and traces for the tests of this suite.

use crate::support::{DIGEST, Scratch};

pub const REQUEST: &str = "app.yaml";
pub const NGINX: &str = "nginx.yaml";

/// A complete trace of one process that makes these calls between its start and its exit.
pub fn trace(calls: &[&str]) -> String {
    let start = [
        "execve(\"/app/run\", [\"run\"], 0x7ffc0 /* 3 vars */) = 0",
        "brk(NULL) = 0x55d000",
        "arch_prctl(ARCH_SET_FS, 0x7f000) = 0",
        "mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x7f000",
        "openat(AT_FDCWD, \"/etc/ld.so.cache\", O_RDONLY|O_CLOEXEC) = 3",
        "read(3, \"\", 832) = 0",
        "close(3) = 0",
        "geteuid() = 0",
    ];
    let end = ["exit_group(0) = ?", "+++ exited with 0 +++"];
    start.iter().chain(calls).chain(&end).map(|line| format!("7 {line}\n")).collect()
}

/// A named workload with these further keys.
pub fn request(keys: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(REQUEST, format!("workload:\n  image_digest: {DIGEST}\n{keys}\n"));
    scratch
}

pub fn traced(keys: &str, calls: &[&str]) -> Scratch {
    let scratch = request(&format!("evidence: [app.strace]\n{keys}"));
    scratch.write("app.strace", trace(calls));
    scratch
}

pub fn batch_job(keys: &str) -> Scratch {
    request(&format!("  class: batch job\nthreat_context: processes untrusted uploads\n{keys}"))
}

pub fn nginx() -> Scratch {
    Scratch::with_copy_of("samples/nginx")
}

pub const CONNECT: [&str; 2] = [
    "socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 4",
    "connect(4, {sa_family=AF_INET, sin_port=htons(443), sin_addr=inet_addr(\"192.0.2.7\")}, 16) = 0",
];
pub const MOUNT: &str = "mount(\"none\", \"/mnt\", \"tmpfs\", 0, NULL) = 0";
pub const WRITE_STATE: &str =
    "openat(AT_FDCWD, \"/var/lib/app/state\", O_WRONLY|O_CREAT|O_TRUNC, 0644) = 5";
pub const LISTEN: [&str; 3] = [
    "socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 6",
    "bind(6, {sa_family=AF_INET, sin_port=htons(8080), sin_addr=inet_addr(\"0.0.0.0\")}, 16) = 0",
    "listen(6, 128) = 0",
];

/// The calls that ask 192.0.2.53 for a name, and get one record of this type with four bytes in it.
pub fn lookup(name: &str, kind: u8) -> Vec<String> {
    let labels: String =
        name.split('.').map(|label| format!("\\{:03o}{label}", label.len())).collect();
    let kind = format!("\\0\\{kind:o}\\0\\1");
    let answer = format!(
        "\\1\\1\\201\\200\\0\\1\\0\\1\\0\\0\\0\\0{labels}\\0{kind}\\300\\f{kind}\\0\\0\\0\\5\\0\\4\\300\\0\\2\\7"
    );
    vec![
        "socket(AF_INET, SOCK_DGRAM, IPPROTO_IP) = 8".into(),
        "connect(8, {sa_family=AF_INET, sin_port=htons(53), sin_addr=inet_addr(\"192.0.2.53\")}, 16) = 0".into(),
        "sendto(8, \"\", 30, 0, NULL, 0) = 30".into(),
        format!("recvfrom(8, \"{answer}\", 1024, 0, NULL, NULL) = 46"),
    ]
}
