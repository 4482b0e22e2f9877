//! Programs from real compilers, read out of a tar. Their summary shows what was found.

use serde_yaml::Value;

use super::{request, shell};
use crate::support::Scratch;

const C: &str = "#include <stdio.h>\n#include <sys/file.h>\n\
    int main(int n, char **v) { return n > 5 ? rename(v[1], v[2]) + flock(0, 1) : 0; }\n";
const GO: &str = "package main\nimport (\"os\"; \"syscall\")\n\
    func main() { if len(os.Args) > 5 { os.Rename(os.Args[1], os.Args[2]); syscall.Flock(0, 1) } }\n";

/// With the host's loaders and C libraries, and `programs` in /app, each of which a trace runs.
fn code_of(scratch: &Scratch, programs: &[&str]) -> Value {
    shell(
        scratch,
        "for file in $(ldd /bin/sh | grep -o '/[^ ]*') /lib/ld-musl-*; do
            install -D \"$(realpath \"$file\")\" \"root$file\"
        done
        ln -sf \"$(basename root/lib/ld-musl-*)\" root/lib/libc.so
        tar -czf image.tgz -C root .",
    );
    let run = |program| {
        format!(
            "1 execve(\"/app/{program}\", [\"x\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n"
        )
    };
    scratch.write("trace", programs.iter().map(run).collect::<String>() + "1 exit_group(0) = ?\n");
    request(scratch, &["trace", "image.tgz"]);
    let summary: Value =
        serde_yaml::from_str(&scratch.run(&["distill", "app.yaml"]).exits(0).stdout).unwrap();
    summary["code"].clone()
}

#[track_caller]
fn functions<'a>(code: &'a Value, path: &str) -> Vec<&'a str> {
    code[path]["functions"]
        .as_str()
        .unwrap_or_else(|| panic!("{path}: {:?}", code[path]))
        .split(' ')
        .collect()
}

#[test]
fn c_programs_show_their_imports_or_why_they_cannot() {
    let scratch = Scratch::new();
    scratch
        .write("a.c", C)
        .write("lib.c", "#include <unistd.h>\nint f(void) { return fsync(0); }\n");
    shell(
        &scratch,
        r"mkdir -p root/app root/opt && cd root/app
        gcc -o pie ../../a.c && gcc -no-pie -s -o fixed ../../a.c && musl-gcc -o musl ../../a.c
        gcc -shared -fPIC -Wl,-soname,libf.so.1 -o ../opt/libf.so.1.2 ../../lib.c
        gcc -shared -fPIC -Wl,-soname,libg.so.1 -o ../../libg.so ../../lib.c
        gcc -o linked ../../a.c -Wl,--no-as-needed ../opt/libf.so.1.2
        gcc -o lacking ../../a.c -Wl,--no-as-needed ../../libg.so
        echo 'char filler[40 << 20] = {1};' > ../../big.c && gcc -o big ../../a.c ../../big.c
        gcc -static -o static ../../a.c && gcc -static-pie -o static-pie ../../a.c
        cp pie hidden && ln pie hard && ln -s pie soft && printf '#! /app/hidden -x\n' > script
        head -c 3000 pie > cut && echo text > text
        cp pie packed && head -c 8 /dev/zero | dd of=packed bs=1 seek=40 conv=notrunc status=none
        cp pie narrow && printf '\1' | dd of=narrow bs=1 seek=4 conv=notrunc status=none
        cp pie idle",
    );
    let readable = ["pie", "fixed", "musl", "linked", "big", "hard"];
    let unreadable = [
        ("static", "static"),
        ("static-pie", "static"),
        ("lacking", "lacks-library"),
        ("cut", "damaged"),
        ("packed", "packed"),
        ("narrow", "foreign"),
        ("text", "foreign"),
        ("absent", "missing"),
    ];
    let code = code_of(
        &scratch,
        &[&readable[..], &unreadable.map(|(name, _)| name), &["soft", "script"]].concat(),
    );
    for name in readable.iter().chain(&["hidden"]) {
        let found = functions(&code, &format!("/app/{name}"));
        assert!(
            found.contains(&"rename") && found.contains(&"flock") && !found.contains(&"fsync"),
            "{name}: {found:?}"
        );
    }
    assert_eq!(functions(&code, "/opt/libf.so.1.2"), ["fsync"]);
    for (name, reason) in unreadable {
        assert_eq!(code[format!("/app/{name}")]["unreadable"], reason, "{name}");
    }
    assert!(code["/app/idle"].is_null() && code["/app/soft"].is_null());
    let others = code
        .as_mapping()
        .unwrap()
        .iter()
        .filter(|(path, _)| !path.as_str().unwrap().starts_with("/app/"));
    others.for_each(|(path, file)| assert!(file["unreadable"].is_null(), "{path:?}"));
}

#[test]
fn go_programs_show_their_functions_however_they_were_linked() {
    let scratch = Scratch::new();
    scratch
        .write("a.go", GO)
        .write("c.go", "package main\n// int f(void) { return 0; }\nimport \"C\"\nvar _ = C.f()\n");
    shell(
        &scratch,
        r"mkdir -p root/app
        CGO_ENABLED=0 go build -ldflags='-s -w' -o root/app/stripped a.go
        go build -ldflags='-s -w' -o root/app/cgo a.go c.go
        go build -ldflags='-s -w -extldflags=-static' -o root/app/static-cgo a.go c.go
        LC_ALL=C sed 's/\xff\xff\xff\x00\x00\([\x01\x04]\x08\)/\x11\x22\x33\x00\x00\1/' \
            root/app/stripped > root/app/garbled
        cp /usr/bin/docker root/app/pie",
    );
    let code = code_of(&scratch, &["stripped", "cgo", "static-cgo", "garbled", "pie"]);
    for name in ["/app/stripped", "/app/cgo"] {
        let found = functions(&code, name);
        assert!(
            found.contains(&"syscall.Renameat") && found.contains(&"syscall.Flock"),
            "{name}: {found:?}"
        );
        assert!(!found.contains(&"syscall.Mount"), "{name}");
    }
    assert!(functions(&code, "/app/cgo").contains(&"pthread_create"));
    assert!(functions(&code, "/app/pie").contains(&"syscall.connect"));
    assert_eq!(code["/app/static-cgo"]["unreadable"], "static");
    assert_eq!(code["/app/garbled"]["unreadable"], "packed");
}
