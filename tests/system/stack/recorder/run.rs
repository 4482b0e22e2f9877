//! The recorder on `docker run`.

use super::Shop;

#[test]
fn jobs_that_remove_themselves_run_twice_and_keep_their_data() {
    let shop = Shop::of_the_recorder();
    shop.sh(r#"echo "docker run --rm --name $STACK-job $BASE" > job.sh
        sandbox-harden init security --from job.sh
        sandbox-harden recorder security
        sh recorder/start sh replicas.sh
        sh recorder/stop"#)
        .exits(0);
    let job = format!("1/{}-job", shop.network.name);
    assert_eq!(["start", "start.2"].map(|trace| shop.runs_in(&format!("{job}/{trace}"))), [2, 2]);
    let facts = shop.scratch.read(&format!("recorder/raw/{job}/facts.yaml"));
    assert!(facts.contains("  start.2: {user: 1, group: 1}\n"), "{facts}");
    assert_eq!(shop.on_engine("ps --all --quiet"), [""; 0]);
    let data = r#"docker run --rm --pull never --network none --volume "$STACK-data:/backups" "$BASE" \
        cat /backups/0 /backups/1"#;
    assert_eq!(shop.sh(data).stdout, "ran\n".repeat(4));
}
