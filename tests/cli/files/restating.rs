//! No export copies a secret from the baseline, or mounts something else for lack of one.

use super::*;

const SECRET: &str = "$up3rMadeUp";

fn draft(scratch: &Scratch, format: &str) -> Run {
    scratch.line(&format!("export app.yaml --draft --format {format}"))
}

#[test]
fn no_file_or_report_holds_a_restated_secret() {
    let quadlet = |line| ("app.container", format!("[Container]\nImage=app\n{line}\n"));
    let compose = |keys| {
        (
            "compose.yaml",
            format!("services: {{app: {{image: app, {keys}}}}}\nnetworks: {{n: {{}}}}"),
        )
    };
    let run = |flags| ("run.sh", format!("docker run {flags} app"));
    let oci = r#"{"ociVersion": "1.0.2", "mounts": [{"destination": "/d", "source": "/s", "options": ["bind", "password=§"]}]}"#;
    for ((file, text), refused) in [
        (quadlet("Mount=type=volume,source=v,destination=/d,volume-opt=o=password=§"), "quadlet"),
        (quadlet("Mount=type=volume,src=v,dst=/d,volume-opt=device=//u:§@host/s"), "quadlet"),
        (quadlet("Mount=type=volume,src=v,dst=/d,volume-opt=s3-secret-access-key=§"), "quadlet"),
        (quadlet("Mount=type=volume,src=v,dst=/d,volume-opt=o=pass=MadeUp"), "quadlet"),
        (quadlet("Mount=type=volume,src=v,dst=/d,volume-opt=o=user=u%%MadeUp"), "quadlet"),
        (quadlet("Tmpfs=/d:password=§"), "quadlet"),
        (quadlet("Network=n:token=§"), "quadlet"),
        (compose("networks: {n: {driver_opts: {password: '$§'}}}"), "compose"),
        (run("--network 'name=n,driver-opt=password=§'"), ""),
        (run("--mount 'src=v,dst=/d,volume-opt=o=password=§'"), "compose"),
        (compose("build: 'https://u:§@git.example/app.git'"), ""),
        (run(r#"--security-opt 'credentialspec=raw://{"password":"§"}'"#), "docker"),
        (
            (
                "app.service",
                "[Service]\nExecStart=/app/run\nTemporaryFileSystem=/d:password=§".into(),
            ),
            "",
        ),
        (("config.json", oci.into()), ""),
    ] {
        let scratch = deployed_by(file, &text.replace('§', SECRET));
        scratch.approve(REQUEST);
        let all = [
            "export app.yaml --format all -o out",
            "export app.yaml --format html",
            "items app.yaml",
            &format!("baseline {file}"),
        ];
        for run in all.map(|command| scratch.line(command).exits(0)) {
            assert!(!(run.stdout + &run.stderr).contains("MadeUp"), "{text}");
        }
        scratch.shell(&format!("grep -r MadeUp out {REVIEW}"), &[]).exits(1);
        if !refused.is_empty() {
            assert!(!draft(&scratch, refused).exits(2).stderr.contains("MadeUp"), "{text}");
        }
    }
}

#[test]
fn each_remedy_gives_a_drop_in_that_keeps_the_volume() {
    let mount =
        "Mount=type=volume,source=v,destination=/var/lib/app,volume-opt=o=password=${PASSWORD}";
    let scratch = deployed_by("app.container", &format!("[Container]\nImage=app\n{mount}\n"));
    draft(&scratch, "quadlet").exits(0).prints(mount);
    scratch.edit("app.container", mount, "Volume=v.volume:/var/lib/app");
    scratch.write("v.volume", format!("[Volume]\nVolumeName=v\nOptions=password={SECRET}\n"));
    let run = draft(&scratch, "quadlet").exits(0).prints("Volume=v.volume:/var/lib/app");
    assert!(!run.stdout.contains("MadeUp"));
}

#[cfg(unix)]
#[test]
fn the_script_starts_nothing_on_a_volume_that_lacks_its_driver() {
    let scratch = traced("baseline: docker run --mount src=v,dst=/d,volume-opt=type=nfs app", &[]);
    scratch.line("export app.yaml --draft --format docker -o run.sh").exits(0);
    let start = |inspected| {
        let engine = format!("docker() {{ [ $1 != volume ] || return {inspected}; echo $1; }}");
        scratch.shell(&format!("{engine}; . ./run.sh"), &[])
    };
    assert_eq!(start(1).exits(1).says("Create the volume v first").stdout, "");
    start(0).exits(0).prints("run");
    scratch.line("export app.yaml --draft --format seccomp -o seccomp.json").exits(0);
    scratch.line("baseline run.sh").exits(0).prints("/d");
    scratch.edit(REQUEST, "src=v,dst=/d", "dst=/var/lib/app");
    draft(&scratch, "docker").exits(2).says("would mount an empty one");
}
