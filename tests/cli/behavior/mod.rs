//! Who did what, the alarms, attention, and rebuilds.

mod alarms;
mod attention;
mod causes;
mod rebuilds;

use serde_json::Value;

use crate::support::Scratch;

const REQUEST: &str = "app.yaml";
const REQUEST_TEXT: &str = "workload: {skill_ref: example/app@1}\nbaseline: docker defaults\n\
                            evidence: [app.evidence.yaml]\nruntime: {user: 1000, cwd: /}\n";
const STARTS: &str = r#"1 execve("/usr/bin/app", ["app"], 0x1 /* 1 var */) = 0
1 brk(NULL) = 0x1000
1 mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x7f00
1 access("/etc/ld.so.preload", R_OK) = -1 ENOENT (No such file or directory)
1 socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 3
1 bind(3, {sa_family=AF_INET, sin_port=htons(8000), sin_addr=inet_addr("0.0.0.0")}, 16) = 0
1 listen(3, 1) = 0
"#;
const SERVES: &str = "1 accept4(3, NULL, NULL, 0) = 4\n";
const ENDS: &str = "1 exit_group(0) = ?\n1 +++ exited with 0 +++\n";

/// A server's trace, with these calls before and after its first client.
fn trace(at_start: &str, serving: &str) -> String {
    [STARTS, at_start, SERVES, serving, ENDS].concat()
}

fn opens(path: &str, flags: &str) -> String {
    format!("1 openat(AT_FDCWD, \"{path}\", {flags}) = 9\n1 close(9) = 0\n")
}

fn reads(path: &str) -> String {
    opens(path, "O_RDONLY")
}

fn writes(path: &str) -> String {
    opens(path, "O_WRONLY|O_CREAT|O_TRUNC, 0644")
}

fn socket_to(call: &str, address: &str, port: u16) -> String {
    format!(
        "1 socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 8\n\
         1 {call}(8, {{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr(\"{address}\")}}, 16) = 0\n"
    )
}

/// A child starts the program with these arguments, and then makes calls that are written as its parent's.
fn runs(program: &str, arguments: &str, calls: &str) -> String {
    let own = format!("1 execve(\"{program}\", [{arguments}], 0x1 /* 1 var */) = 0\n{calls}{ENDS}");
    let renumber = |line: &str| format!("2{}\n", line.replace("SIGCHLD) = ", "SIGCHLD) = 2"));
    format!(
        "1 clone(child_stack=NULL, flags=SIGCHLD) = 21\n{}",
        String::from_iter(own.lines().map(renumber))
    )
}

impl Scratch {
    /// A request whose only evidence is the summary of this trace.
    fn distilled(trace: &str) -> Self {
        let scratch = Self::new();
        scratch.write(REQUEST, REQUEST_TEXT);
        scratch.record(trace, &[]);
        scratch
    }

    fn record(&self, trace: &str, flags: &[&str]) {
        self.write("t.strace", trace);
        let arguments = ["distill", REQUEST, "--from", "t.strace", "--output", "app.evidence.yaml"];
        self.run(&[&arguments, flags].concat()).exits(0);
        std::fs::remove_file(self.path("t.strace")).unwrap();
    }

    /// "ID RULE" for each alarm.
    fn alarms(&self) -> Vec<String> {
        let of_item = |(id, item): (String, Value)| {
            let rules = item["alarms"]
                .as_array()
                .unwrap()
                .iter()
                .map(|alarm| alarm["rule"].as_str().unwrap());
            let told = Vec::from_iter(rules.map(|rule| format!("{id} {rule}")));
            assert!(told.is_empty() || item["attention"] == "look", "{item}");
            told
        };
        self.items(REQUEST).into_iter().flat_map(of_item).collect()
    }
}
