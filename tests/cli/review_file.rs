//! The review file: concurrent writers, crashes, merges and versions.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::requests::*;
use crate::support::Scratch;

const REVIEW: &str = "app.review.yaml";
const ITEM: &str = "path:/tmp/work";

fn note_arguments<'a>(reviewer: &'a str, note: &'a str) -> [&'a str; 8] {
    ["verdict", REQUEST, ITEM, "accept", "--reviewer", reviewer, "--note", note]
}

fn notes(scratch: &Scratch) -> Vec<String> {
    let items = scratch.items(REQUEST);
    items[ITEM]["verdicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|verdict| verdict["note"].as_str().unwrap_or_default().to_string())
        .collect()
}

#[test]
fn eight_processes_lose_none_of_two_hundred_verdicts() {
    let scratch = batch_job("");
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let scratch = &scratch;
            scope.spawn(move || {
                (0..25).for_each(|n| {
                    drop(
                        scratch
                            .run(&note_arguments(
                                &format!("reviewer-{writer}"),
                                &format!("{writer}-{n}"),
                            ))
                            .exits(0),
                    )
                })
            });
        }
    });
    let distinct: std::collections::BTreeSet<_> = notes(&scratch).into_iter().collect();
    assert_eq!(distinct.len(), 200);
}

#[test]
fn a_kill_at_any_moment_leaves_every_confirmed_verdict() {
    const KILLS: u32 = 60;
    let scratch = batch_job("");
    let started = Instant::now();
    scratch.run(&note_arguments("reviewer-a", "first")).exits(0);
    let (whole_run, mut confirmed) = (started.elapsed(), vec!["first".to_string()]);
    for step in 0..KILLS {
        let note = format!("note {step}");
        let mut writer = scratch
            .command(&note_arguments("reviewer-a", &note))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // The write comes last, so the kills are spread from the middle of a run to past its end.
        std::thread::sleep(whole_run / 2 + whole_run * step / KILLS + Duration::from_micros(1));
        writer.kill().unwrap();
        confirmed.extend(writer.wait().unwrap().success().then_some(note));
        let kept = notes(&scratch);
        assert!(confirmed.iter().all(|note| kept.contains(note)));
    }
    scratch.run(&note_arguments("reviewer-a", "last")).exits(0);
}

#[test]
fn two_branches_merge_by_union_in_either_order() {
    let scratch = batch_job("review: {approvals: 2}");
    scratch.verdict(REQUEST, ITEM, "reject", "reviewer-a").exits(0);
    let base = scratch.read(REVIEW);
    let branch = |reviewer| {
        scratch.write(REVIEW, &base).verdict(REQUEST, ITEM, "accept", reviewer).exits(0);
        scratch.read(REVIEW)
    };
    let (ours, theirs) = (branch("reviewer-a"), branch("reviewer-b"));
    for merged in [
        format!("{ours}{theirs}"),
        format!("{theirs}{ours}"),
        format!("{ours}{theirs}").replace('\n', "\r\n"),
    ] {
        let items = scratch.write(REVIEW, merged).items(REQUEST);
        assert_eq!(
            (items[ITEM]["status"].as_str(), items[ITEM]["verdicts"].as_array().unwrap().len()),
            (Some("accepted"), 3)
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_refused_and_left_untouched() {
    let scratch = batch_job("");
    scratch.verdict(REQUEST, ITEM, "accept", "reviewer-a").exits(0);
    let good = scratch.read(REVIEW);
    for (text, message) in [
        (
            format!("{good}<<<<<<< HEAD\n=======\n>>>>>>> other\n"),
            "app.review.yaml:4: a merge conflict marker",
        ),
        (
            good.replace("\"version\":2", "\"version\":3,\"mood\":1"),
            "app.review.yaml:3: this event has version 3, from a newer",
        ),
        (
            good.replace("\"accept\"", "\"bless\""),
            "app.review.yaml:3: this line is not a review event",
        ),
        (good[..good.len() - 9].to_string(), "app.review.yaml:3: this line is not a review event"),
    ] {
        scratch
            .write(REVIEW, &text)
            .verdict(REQUEST, ITEM, "reject", "reviewer-b")
            .exits(2)
            .says(message)
            .says("remedy");
        assert_eq!(scratch.read(REVIEW), text);
    }
}

#[test]
fn a_note_stays_text_on_one_line() {
    let scratch = batch_job("");
    let note = "yes: \"a\" #b\n- c\u{85}\u{202e}\u{1b}[2J 日本";
    scratch.run(&note_arguments("reviewer-a", note)).exits(0);
    assert_eq!(notes(&scratch), [note]);
    let text = scratch.read(REVIEW);
    let as_yaml: serde_json::Value = serde_yaml::from_str(&text).unwrap();
    assert_eq!((text.lines().count(), as_yaml[0]["note"].as_str()), (3, Some(note)));

    // As a formatter would leave it.
    scratch
        .write(REVIEW, serde_yaml::to_string(&as_yaml).unwrap())
        .run(&note_arguments("reviewer-b", "second"))
        .exits(0);
    assert_eq!(notes(&scratch), [note, "second"]);
}

#[test]
fn a_save_that_fails_is_an_error() {
    let scratch = batch_job("");
    scratch
        .run(&[
            "verdict",
            REQUEST,
            ITEM,
            "accept",
            "--reviewer",
            "reviewer-a",
            "--review-file",
            "absent/r.yaml",
        ])
        .exits(2)
        .says("absent/r.yaml: cannot write it");
}
