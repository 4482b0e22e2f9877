//! A path inside the sandbox. It is a Linux path wherever the reviewer sits, so not a `PathBuf`.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::catalog::Invalid;

/// Absolute, with no `.`, `..`, doubled or trailing slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AbsPath(String);

impl AbsPath {
    pub fn root() -> Self {
        Self("/".into())
    }

    /// `path` as seen from this directory, by the letter: symlinks are the caller's business.
    pub fn join(&self, path: &str) -> Self {
        let mut text =
            if path.starts_with('/') || self.is_root() { String::new() } else { self.0.clone() };
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => text.truncate(text.rfind('/').unwrap_or(0)),
                name => text.extend(["/", name]),
            }
        }
        if text.is_empty() { Self::root() } else { Self(text) }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0 == "/"
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| self.join(".."))
    }

    /// This path, its parent, and so on up to `/`.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(Some(self.as_str()), |path| {
            path.rfind('/').filter(|_| *path != "/").map(|slash| &path[..slash.max(1)])
        })
    }

    /// Whether this is `directory` or lies under it.
    pub fn is_within(&self, directory: impl AsRef<str>) -> bool {
        let directory = directory.as_ref();
        directory == "/"
            || self
                .0
                .strip_prefix(directory)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The path with the deepest of these symlinks above it followed; their targets are resolved already.
    pub fn through(&self, links: &BTreeMap<Self, Self>) -> Self {
        let link = self.ancestors().find_map(|above| Some((above, links.get(above)?)));
        link.map_or_else(
            || self.clone(),
            |(link, target)| target.join(self.0[link.len()..].trim_start_matches('/')),
        )
    }

    /// This path, and each other way to write it through one of these symlinks.
    pub fn spellings(&self, links: &BTreeMap<Self, Self>) -> impl Iterator<Item = Self> {
        let above = links.iter().filter(|(_, target)| self.is_within(target));
        let linked =
            above.map(|(link, target)| link.join(self.0[target.0.len()..].trim_start_matches('/')));
        [self.clone()].into_iter().chain(linked)
    }
}

impl FromStr for AbsPath {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !text.starts_with('/') || text.contains('\0') {
            return Err(Invalid::new(
                format!("`{text}` is not an absolute path"),
                "start it with /",
            ));
        }
        Ok(Self::root().join(text))
    }
}

impl AsRef<str> for AbsPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for AbsPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::path;

    #[test]
    fn paths_are_normalised_and_compared_by_component() {
        assert_eq!(path("/srv//data/./spool/").join("../../out/x"), path("/srv/out/x"));
        assert_eq!(path("/..").as_str(), "/");
        assert!(
            path("/var/log/a").is_within("/var/log") && !path("/var/logs").is_within("/var/log")
        );
        assert_eq!(path("/a/b").ancestors().collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
    }
}
