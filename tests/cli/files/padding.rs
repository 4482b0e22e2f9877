//! Zeros after the end of a compressed file.

use std::io::Write;

use super::*;

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest)
}

#[test]
fn zeros_are_passed_over_and_other_bytes_are_not() {
    let (whole, scratch) = (trace(&[WRITE_STATE]), traced("", &[WRITE_STATE]));
    let expected = scratch.line("items app.yaml").exits(0).stdout;
    let (start, end) = whole.split_at(100);
    let xz = include_bytes!("state.strace.xz").to_vec();
    let read = |parts: &[&[u8]]| scratch.write("app.strace", parts.concat()).line("items app.yaml");
    for packed in [gzip(&whole), [gzip(start), gzip(end)].concat(), zstd(&whole), xz] {
        for zeros in [4, 20_480] {
            assert_eq!(read(&[&packed, &vec![0; zeros]]).exits(0).stdout, expected);
        }
        read(&[&packed, &[0; 8], whole.as_bytes()]).exits(2);
    }
    assert_eq!(read(&[&gzip(start), &[0], &gzip(end), &[0]]).exits(0).stdout, expected);
}
