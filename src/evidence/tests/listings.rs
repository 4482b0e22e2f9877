use super::*;

const WRITE: &str = r#"open("/log/a b", O_WRONLY) = 3"#;
const RUN: &str = "setuid(7) = 0\nexecve(\"/bin/dns\", [], 0x1) = 0";

fn with(listings: &[&[u8]], calls: &str) -> Result<Behavior> {
    let trace = whole(calls);
    let files = [("t", trace.as_bytes())]
        .into_iter()
        .chain(["one", "two"].into_iter().zip(listings.iter().copied()));
    read_files(&files.collect::<Vec<_>>(), &Context::default())
}

pub fn archive() -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    let low_ports = [0x0200_0001_u32, 1 << 10, 0, 0, 0].map(u32::to_le_bytes).concat();
    for (path, uid, mode, content) in [
        ("bin/dns", 0, 0o755, ""),
        ("etc/passwd", 0, 0o644, "web:x:33:33::/:\n"),
        ("log/a b", 33, 0o640, ""),
    ] {
        if path == "bin/dns" {
            builder
                .append_pax_extensions([("SCHILY.xattr.security.capability", &low_ports[..])])
                .unwrap();
        }
        let mut header = tar::Header::new_ustar();
        header.set_uid(uid);
        header.set_gid(4);
        header.set_mode(mode);
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, path, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn reason(listings: &[&[u8]]) -> String {
    with(listings, WRITE).unwrap().privileged_acts.remove(0).what
}

#[test]
fn every_tar_s_listing_gives_the_owner() {
    for (listing, owner) in [
        ("-rw-r----- 33/4      0 2026-01-01 00:00 ./log/a b", "33:4"),
        ("-rw-r----- web/adm   0 2026-01-01 00:00:00 log/a\\040b", "web:adm"),
        ("hrw-r----- 33/4      0 2026-01-01 00:00 log/a b link to log/c", "33:4"),
        ("-rw-r-----  0 web    adm     0 Jan  1  2026 log/a b", "web:adm"),
        (
            "crw-rw-rw- 0/0    1, 3 2026-01-01 00:00 dev/null\n-rw-r-----+ 0 33 4 0 Jan  1 00:00 ./log/a b",
            "33:4",
        ),
    ] {
        assert_eq!(
            reason(&[listing.as_bytes()]),
            format!("root opened /log/a b for writing; it is {owner}, mode 640")
        );
    }
}

#[test]
fn an_archive_gives_owners_and_the_ids_behind_names() {
    assert!(reason(&[&archive()]).ends_with("it is 33:4, mode 640"));
    assert!(
        reason(&[b"-rw------- web/root 0 2026-01-01 00:00 log/a b", &archive()])
            .ends_with("it is 33:0, mode 600")
    );
    assert!(with(&[&archive()[..1100]], WRITE).unwrap_err().problem.contains("truncated"));
}

#[test]
fn a_file_capability_is_needed_to_start_the_file() {
    for listing in
        [&archive()[..], b"/bin/dns cap_net_bind_service=ep", b"/bin/dns = cap_net_bind_service+ep"]
    {
        let behavior = with(&[listing], RUN).unwrap();
        assert_eq!(capabilities(&behavior), "NET_BIND_SERVICE SETUID");
        assert_eq!(joined(behavior.privilege_gains.keys()), "/bin/dns");
        assert!(!notes(&behavior).contains("getcap"));
    }
    assert_eq!(capabilities(&with(&[b"/bin/dns cap_net_bind_service=p"], RUN).unwrap()), "SETUID");
    assert!(notes(&listed(RUN)).contains("`getcap -r /`"));
}
