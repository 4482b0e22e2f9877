//! The recorder's folders of `../shared/faults/evidence`.

use super::Shop;
use crate::shared;

/// Each fault's stack has a fixed name, and takes the test's in its place.
fn output_of(fault: &str) -> (Shop, String) {
    let shop = Shop::with_tools(shared("faults/evidence").join(fault).to_str().unwrap());
    let output = shop.sh("COMPOSE_PROJECT_NAME=$STACK bash run.sh || :").stdout;
    (shop, output)
}

#[test]
fn each_replica_has_a_trace_of_its_own() {
    let (shop, output) = output_of("recorder-keeps-all-replicas");
    assert!(output.contains("being traced: 2\n") && output.contains("wrote app."), "{output}");
    assert!(!output.contains("path:"), "{output}");
    assert_eq!((shop.runs_in("1/app/start"), shop.runs_in("1/app/start.2")), (2, 2));
}

#[test]
fn a_database_that_was_recorded_on_an_empty_volume_starts_again() {
    let (shop, output) = output_of("second-start-fails");
    assert_eq!(shop.runs_in("1/db/start"), 2);
    assert!(output.ends_with("first start: started\nsecond start: started\n"), "{output}");
}
