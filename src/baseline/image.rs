//! The names of images.

/// Without what an engine adds to a name: its default registry and tag, and the digest.
pub fn bare(image: &str) -> String {
    let name = image.split('@').next().unwrap_or(image);
    let name = name.strip_suffix(":latest").unwrap_or(name);
    let defaults = ["localhost/", "docker.io/", "library/"];
    defaults.iter().fold(name, |name, default| name.strip_prefix(default).unwrap_or(name)).into()
}

/// What all builds of an image have in common: its name without a tag or a version.
pub fn repository(image: &str) -> String {
    let name = bare(image);
    let tag = name.rfind(':').filter(|at| !name[*at..].contains('/'));
    name[..tag.unwrap_or(name.len())].into()
}
