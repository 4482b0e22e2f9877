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
        (|n| format!("mkdir(\"/{n}/d\", 0777) = -1 EROFS (x)"), 200, "other notes", 4),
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
        let question = format!(r"\1\2\201\200\0\1\0\1\0\0\0\0\3h{name:02}\0\0\1\0\1");
        let record = format!(r"\300\f\0\1\0\1\0\0\0<\0\4\300\0\2\{address:o}");
        format!(r#"read(4<UDP:[10.0.0.2:9->10.0.0.1:53]>, "{question}{record}", 512) = 37"#)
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

#[test]
fn a_child_of_a_process_with_many_descriptors_still_knows_them() {
    let opened = repeated(3000, |n| format!("open(\"/own/sub\", O_RDONLY) = {}", n + 9));
    let children = repeated(3000, |n| format!("fork() = {0}\n{0} close(10) = 0", n + 1));
    let behavior = listed(&format!("{opened}{children}3001 mkdirat(3009, \"d\", 0777) = 0"));
    assert_eq!(joined(behavior.writes.keys()), "/own/sub");
    assert!(!notes(&behavior).contains("descriptors"));
}

#[test]
fn a_large_directory_may_be_renamed_without_end() {
    let files = repeated(1000, |n| format!("creat(\"/own/a/{n}\", 0444) = 3"));
    let moved = |to: &str| {
        let flip = format!("rename(\"/own/a\", \"{to}\") = 0\nrename(\"{to}\", \"/own/a\") = 0");
        let last = format!("rename(\"/own/a\", \"{to}\") = 0\nopen(\"{to}/7\", O_WRONLY) = 3");
        let flips = repeated(300, |_| flip.clone());
        listed(&format!("mkdir(\"/own/a\", 0755) = 0\n{files}{flips}{last}"))
    };
    // Among siblings the mode of each file is still known.
    let in_place = moved("/own/b");
    assert_eq!(
        (capabilities(&in_place), joined(in_place.writes.keys())),
        ("DAC_OVERRIDE".into(), "/own".into())
    );
    assert!(
        in_place.writes["/own"].leaves_files && !notes(&in_place).contains("large directories")
    );
    let elsewhere = moved("/own/sub/b");
    assert_eq!(joined(elsewhere.writes.keys()), "/own");
    assert!(
        elsewhere.writes["/own"].leaves_files && notes(&elsewhere).contains("large directories")
    );
}

#[test]
fn each_of_many_waiting_children_finds_its_own_parent() {
    let parents = repeated(50, |n| format!("fork() = {0}\n{0} chdir(\"/srv/{n}\") = 0", n + 1));
    let forks = repeated(50, |n| format!("{} fork( <unfinished ...>", n + 1));
    let children = repeated(50, |n| format!("{} creat(\"f{n}\", 0644) = 3", n + 100));
    let returns = repeated(50, |n| format!("{} <... fork resumed>) = {}", 52 - n, 151 - n));
    let behavior = unlisted(&format!("{parents}{forks}{children}{returns}"));
    for n in 1..=50 {
        let written = &behavior.writes[format!("/srv/{n}").as_str()].seen.citations;
        assert_eq!(written[0].subject, format!("/srv/{n}/f{n}"));
    }
}
