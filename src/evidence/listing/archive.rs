//! The tar that `docker export` writes, read as it streams by and never unpacked.

use std::io::{self, Read};

use tar::{Archive, Entry, EntryType};

use super::Image;
use super::pax::{Records, Tap};
use crate::catalog::CapabilitySet;
use crate::evidence::code::Members;
use crate::evidence::tree::{FileCapabilities, Kind};

const MOST_ACCOUNT_FILE_BYTES: u64 = 1 << 20;
const ATTRIBUTE: &[u8] = b"SCHILY.xattr.";

impl Image {
    /// Returns the number of entries. `tick` is called after each.
    pub fn read_archive(
        &mut self,
        reader: &mut impl Read,
        members: &mut Members,
        tick: &mut dyn FnMut(),
    ) -> io::Result<u64> {
        let (tap, mut count) = (Tap::default(), 0);
        let (mut has_attributes, mut is_from_tar) = (false, false);
        for entry in Archive::new(tap.on(&mut *reader)).entries()? {
            let (mut entry, records) = (entry?, tap.records());
            has_attributes |= records.keys().any(|key| key.starts_with(ATTRIBUTE));
            is_from_tar |= is_written_by_tar(&entry, &records);
            self.add_member(&mut entry, &records, members)?;
            tap.pass(entry)?;
            count += 1;
            tick();
        }
        // The digest covers the padding too.
        io::copy(reader, &mut io::sink())?;
        // An engine always exports file capabilities, and `tar` stores them only when asked.
        self.has_capabilities |= has_attributes || !is_from_tar;
        Ok(count)
    }

    /// Whether it holds an image's layers, as from `docker save`, in place of its files.
    pub fn is_saved_image(&self) -> bool {
        let top = || self.tree.children(super::NodeId::ROOT).map(|node| self.tree.name(node));
        top().any(|name| name == b"manifest.json" || name == b"oci-layout")
            && !top().any(|name| name == b"etc")
    }

    fn add_member(
        &mut self,
        entry: &mut Entry<'_, impl Read>,
        records: &Records,
        members: &mut Members,
    ) -> io::Result<()> {
        let record = |key: &str| records.get(key.as_bytes());
        let path = record("path").cloned().unwrap_or_else(|| entry.path_bytes().into());
        let target = record("linkpath").cloned();
        let target = target.unwrap_or_else(|| entry.link_name_bytes().unwrap_or_default().into());
        let header = entry.header();
        let entry_type = header.entry_type();
        let kind = match entry_type {
            EntryType::XGlobalHeader => return Ok(()),
            EntryType::Directory => Kind::Directory,
            EntryType::Symlink => self.tree.link_to(&target),
            EntryType::Char | EntryType::Block | EntryType::Fifo => Kind::Special,
            _ => Kind::File,
        };
        let id = |key, in_header: io::Result<u64>| match record(key) {
            Some(digits) => str::from_utf8(digits).ok()?.parse().ok(),
            None => u32::try_from(in_header.ok()?).ok(),
        };
        let owner = (id("uid", header.uid()), id("gid", header.gid()));
        let node = self.add(&path, kind, owner, (header.mode()? & 0o7777) as u16);
        if entry_type == EntryType::Link {
            self.share(node, &target);
            members.add_hard_link(node, self.tree.locate(&target));
        }
        let found = record("SCHILY.xattr.security.capability").and_then(|it| file_capabilities(it));
        self.tree.file_capabilities.extend(found.map(|found| (node, found)));
        let name = path.strip_prefix(b"./").unwrap_or(&path);
        if matches!(name, b"etc/passwd" | b"etc/group") {
            let mut content = Vec::new();
            entry.take(MOST_ACCOUNT_FILE_BYTES).read_to_end(&mut content)?;
            self.add_accounts(&String::from_utf8_lossy(&content), name == b"etc/passwd");
        } else if entry_type.is_file() {
            let size = entry.size();
            members.add(node, entry, size)?;
        }
        Ok(())
    }

    fn add_accounts(&mut self, content: &str, are_users: bool) {
        for line in content.lines() {
            let fields: Vec<_> = line.split(':').collect();
            let number = |field: usize| fields.get(field).and_then(|id| id.parse::<u32>().ok());
            let Some(id) = number(2) else { continue };
            let accounts = if are_users { &mut self.users } else { &mut self.groups };
            accounts.ids.insert(fields[0].into(), id);
            self.primary_groups.extend(number(3).filter(|_| are_users).map(|group| (id, group)));
        }
    }
}

/// An engine writes POSIX headers, with no access times and no `./` in front of a name.
fn is_written_by_tar(entry: &Entry<'_, impl Read>, records: &Records) -> bool {
    entry.header().as_ustar().is_none()
        || records.contains_key(&b"atime"[..])
        || entry.path_bytes().starts_with(b"./")
}

/// The kernel's `vfs_cap_data`: flags, then permitted and inheritable for each 32 capabilities.
fn file_capabilities(attribute: &[u8]) -> Option<FileCapabilities> {
    let words = attribute.as_chunks().0;
    let word = |index: usize| words.get(index).map(|word| u64::from(u32::from_le_bytes(*word)));
    let permitted = CapabilitySet::from_bits(word(1)? | word(3).unwrap_or(0) << 32);
    Some(FileCapabilities { permitted, effective: word(0)? & 1 != 0 })
}
