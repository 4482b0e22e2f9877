//! Containers from `docker run`.

use super::{APPROVE, Shop};

/// The shell's quoting must survive the recorder, and the image's own name is also a flag's value.
const RUN: &str = r#"#!/bin/sh
docker run -dit --pull never --name NAME --network none --user redis --label IMAGE \
  --health-cmd 'redis-cli ping' --health-interval 1s --health-retries 60 -e "MOTD=it's \$5" \
  --entrypoint /bin/sh IMAGE -c 'echo "$MOTD" "$1" && exec redis-server --save "1 1"' sh "a 'b' -d"
"#;

#[test]
fn a_script_of_docker_run_is_recorded_with_strace_from_an_image() {
    let shop = Shop::new();
    let name = format!("{}-store", shop.network.name);
    shop.scratch.write(
        "run.sh",
        RUN.replace("NAME", &name).replace("IMAGE", &format!("{}-cache", shop.network.name)),
    );
    shop.sh("sandbox-harden init security --from run.sh && sandbox-harden recorder security")
        .exits(0);
    shop.sh(r#"sh images.sh "$STACK" tracer && TRACER_IMAGE=$STACK-tracer sh recorder/start"#)
        .exits(0);
    shop.sh(&format!("docker logs {name}")).prints("it's $5 a 'b' -d");
    shop.sh(&format!("docker exec {name} redis-cli set a 1")).exits(0);
    shop.sh("sh recorder/stop").exits(0);
    assert_eq!(shop.on_engine("ps --all --quiet"), [""; 0]);

    let request = shop.scratch.read(&format!("security/{name}.yaml"));
    assert!(request.contains("runtime: {user: 999, group: 998, cwd: "), "{request}");
    let items = shop.scratch.items(&format!("security/{name}.yaml"));
    assert!(
        items.contains_key("path:/var/lib/redis") && !items.contains_key("unrecorded:healthcheck"),
        "{items:?}"
    );
    shop.sh(APPROVE).exits(0);
    shop.sh("sandbox-harden export security -o hardened && sandbox-harden check security \
        --exported hardened")
        .exits(0);
}
