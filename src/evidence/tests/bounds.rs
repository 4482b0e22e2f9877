//! Nothing beyond a bound is dropped without a word.

use super::*;

fn repeated(count: u32, call: impl Fn(u32) -> String) -> String {
    (1..=count).map(|n| call(n) + "\n").collect()
}

#[test]
fn a_full_table_says_so() {
    type Case = (fn(u32) -> String, u32, &'static str, usize);
    let cases: [Case; 5] = [
        (|n| format!("listen(3<TCP:[0.0.0.0:{n}]>, 5) = 0"), 200, "more ports", 4),
        (|n| format!("socket({n}, SOCK_STREAM, 0) = 3"), 200, "kinds of socket", 3),
        (|n| format!("personality({n}) = 0"), 200, "or personality", 3),
        (|n| format!("mkdir(\"/{n}/d\", 0777) = -1 EROFS (x)"), 200, "other findings", 4),
        (|n| format!("msgget({n}, IPC_CREAT|0600) = {n}"), 4096, "IPC objects", 4),
    ];
    for (call, most, words, settled) in cases {
        assert!(!notes(&unlisted(&repeated(most, call))).contains(words), "{words}");
        let behavior = unlisted(&repeated(most + 1, call));
        assert!(notes(&behavior).contains(words), "{words}");
        assert_eq!(behavior.settled.len(), settled, "{words}");
    }
}

#[test]
fn a_forgotten_task_matters_only_if_it_goes_on() {
    let crowd = repeated(26_000, |n| format!("fork() = {0}\n{0} sync() = 0", n + 1));
    let settled_after = |pid| joined(unlisted(&format!("{crowd}{pid} sync() = 0")).settled);
    assert_eq!(settled_after(2), "seccomp capabilities egress filesystem");
    assert_eq!(settled_after(10_000), "seccomp egress");
}

#[test]
fn names_and_addresses_beyond_those_kept_make_the_set_unbounded() {
    let answer = |name: u32, address: u32| {
        format!(
            r#"read(4<UDP:[10.0.0.2:9->10.0.0.1:53]>, "\1\2\201\200\0\1\0\1\0\0\0\0\3h{name:02}\0\0\1\0\1\300\f\0\1\0\1\0\0\0<\0\4\300\0\2\{address:o}", 512) = 37"#
        )
    };
    let connect = |address: u32| {
        format!(
            r#"connect(3, {{sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("192.0.2.{address}")}}, 16) = 0"#
        )
    };
    let is_unbounded = |calls: String| unlisted(&calls).unbounded_egress.is_some();
    let names = |count| repeated(count, |n| answer(n, 1)) + &connect(1);
    let addresses = |count| repeated(count, |n| format!("{}\n{}", answer(1, n), connect(n)));
    assert_eq!([16, 17].map(names).map(is_unbounded), [false, true]);
    assert_eq!([64, 65].map(addresses).map(is_unbounded), [false, true]);
}
