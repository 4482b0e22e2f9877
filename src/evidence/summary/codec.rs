//! How a value goes into a summary and comes back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Map, Value as Json};

use super::reduce;
use crate::catalog::Syscall;
use crate::evidence::{Citation, CitedFile};
use crate::input::document::{Node, Value};
use crate::input::{Result, scrub};

pub const CITATIONS: &str = "citations";
const FILES: &str = "files";

pub trait Stored: Sized {
    fn store(&self, to: &mut Writer) -> Json;

    /// A null node, which stands for a missing key, gives the blank value if there is one.
    fn load(node: &Node, from: &mut Loader) -> Result<Self>;

    /// Whether a record may leave it out.
    fn is_blank(&self) -> bool {
        false
    }
}

/// The keys that lead to a value: its section, then the rest. Its citations are filed under them.
#[derive(Default)]
struct Trail(Vec<String>);

impl Trail {
    fn section_and_rest(&self) -> (&str, String) {
        self.0.split_first().map_or(("", String::new()), |(first, rest)| (first, rest.join(" ")))
    }
}

#[derive(Default)]
pub struct Writer {
    trail: Trail,
    files: IndexSet<String>,
    sections: BTreeMap<String, Map<String, Json>>,
}

impl Writer {
    pub fn under(&mut self, key: &str, value: &impl Stored) -> Json {
        self.trail.0.push(key.into());
        let stored = value.store(self);
        self.trail.0.pop();
        stored
    }

    /// Each citation is written `FILE:LINE CALL SUBJECT`, with the file's place in `files`.
    pub fn cite(&mut self, count: u64, citations: &[Citation]) {
        let mut entry = vec![Json::from(count.min(u32::MAX.into()))];
        for Citation { file, line, call, subject } in reduce::telling(citations) {
            let file = self.files.insert_full(scrub(&file.name).into_owned()).0;
            let (call, subject) = (call.map_or("-", Syscall::name), reduce::conceal(subject));
            entry.push(format!("{file}:{line} {call} {subject}").trim_end().into());
        }
        let (section, rest) = self.trail.section_and_rest();
        self.sections.entry(section.into()).or_default().insert(rest, entry.into());
    }

    pub fn into_citations(self) -> Json {
        let files = (FILES.to_string(), self.files.into_iter().collect());
        let sections = self.sections.into_iter().map(|(name, entries)| (name, entries.into()));
        Json::Object([files].into_iter().chain(sections).collect())
    }
}

pub struct Loader {
    trail: Trail,
    files: Vec<Arc<CitedFile>>,
    citations: Node,
}

impl Loader {
    pub fn new(root: &Node) -> Result<Self> {
        let citations = root.get(CITATIONS);
        let names = citations.get(FILES).texts()?.into_iter();
        let files = names.map(|name| Arc::new(CitedFile::new(name, None))).collect();
        Ok(Self { trail: Trail::default(), files, citations })
    }

    pub fn under<T: Stored>(&mut self, key: &str, node: &Node) -> Result<T> {
        self.trail.0.push(key.into());
        let value = T::load(node, self);
        self.trail.0.pop();
        value
    }

    /// The count and the citations of the value being loaded.
    pub fn cited(&self) -> Result<(u64, Vec<Citation>)> {
        let (section, rest) = self.trail.section_and_rest();
        let entry = self.citations.get(section).get(&rest).items()?;
        let Some((count, citations)) = entry.split_first() else { return Ok((0, Vec::new())) };
        let citation = |text: &str| {
            let mut words = text.splitn(3, ' ');
            let (file, line) = words.next()?.split_once(':')?;
            Some(Citation {
                file: self.files.get(file.parse::<usize>().ok()?)?.clone(),
                line: line.parse().ok()?,
                call: Syscall::named(words.next()?),
                subject: words.next().unwrap_or_default().into(),
            })
        };
        let citations = citations.iter().map(|node| word(node, citation));
        Ok((count.number::<u32>()?.unwrap_or(0).into(), citations.collect::<Result<_>>()?))
    }
}

/// A value that is written as one piece of text.
pub fn word<T>(node: &Node, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    let unknown = || node.error(format!("a value under `{}` is not known", node.key), "");
    node.as_text().and_then(read).ok_or_else(unknown)
}

/// Stores a struct as a mapping. Every field must be named, so a new one does not compile until it has a key.
macro_rules! record {
    ($type:ty { $($field:ident: $key:literal),* $(,)? } $(without $passing:ident)?) => {
        impl Stored for $type {
            fn store(&self, to: &mut Writer) -> Json {
                let mut fields = serde_json::Map::new();
                $(if !self.$field.is_blank() {
                    let stored = to.under($key, &self.$field);
                    fields.extend((!stored.is_null()).then(|| ($key.to_string(), stored)));
                })*
                fields.into()
            }

            fn load(node: &Node, from: &mut Loader) -> Result<Self> {
                Ok(Self { $($field: from.under($key, &node.get($key))?,)* $($passing: Default::default())? })
            }

            fn is_blank(&self) -> bool {
                $(self.$field.is_blank())&&*
            }
        }
    };
}

/// Stores an enum by names of the format's own, which rewording a message does not change.
macro_rules! names {
    ($type:ty { $($variant:ident: $name:literal),* $(,)? }) => {
        impl Stored for $type {
            fn store(&self, _: &mut Writer) -> Json {
                match self { $(Self::$variant => $name.into()),* }
            }

            fn load(node: &Node, _: &mut Loader) -> Result<Self> {
                word(node, |name| match name { $($name => Some(Self::$variant),)* _ => None })
            }
        }
    };
}

/// Stores types as they are written in requests.
macro_rules! texts {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn store(&self, _: &mut Writer) -> Json {
                self.to_string().into()
            }

            fn load(node: &Node, _: &mut Loader) -> Result<Self> {
                word(node, |text| text.parse().ok())
            }
        }
    )*};
}

pub(super) use names;
pub(super) use record;
pub(super) use texts;

texts!(u16, u32, u64);

impl Stored for bool {
    fn store(&self, _: &mut Writer) -> Json {
        (*self).into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        node.is_true()
    }

    fn is_blank(&self) -> bool {
        !self
    }
}

/// Prose, which may quote the name of a file that the workload was sent.
impl Stored for String {
    fn store(&self, _: &mut Writer) -> Json {
        reduce::conceal(self).into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        Ok(node.text()?.into())
    }
}

impl<T: Stored> Stored for Option<T> {
    fn store(&self, to: &mut Writer) -> Json {
        self.as_ref().map_or(Json::Null, |value| value.store(to))
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        (!node.is_null()).then(|| T::load(node, from)).transpose()
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl<T: Stored> Stored for (T, T) {
    fn store(&self, to: &mut Writer) -> Json {
        Json::from([self.0.store(to), self.1.store(to)])
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let pair = <[T; 2]>::try_from(Vec::load(node, from)?);
        Ok(pair.map_err(|_| node.expected("two values"))?.into())
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn store(&self, to: &mut Writer) -> Json {
        self.iter().enumerate().map(|(index, value)| to.under(&index.to_string(), value)).collect()
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let items = node.items()?;
        items.iter().enumerate().map(|(index, item)| from.under(&index.to_string(), item)).collect()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Stored + Ord> Stored for BTreeSet<T> {
    fn store(&self, to: &mut Writer) -> Json {
        self.iter().map(|value| value.store(to)).collect()
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        node.items()?.iter().map(|item| T::load(item, from)).collect()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<K: Stored + Ord, V: Stored> Stored for BTreeMap<K, V> {
    fn store(&self, to: &mut Writer) -> Json {
        let entries = self.iter().map(|(key, value)| {
            let key = key.store(to).as_str().unwrap_or_default().to_string();
            let value = to.under(&key, value);
            (key, value)
        });
        entries.collect()
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let entry = |entry: &Node| {
            let key = K::load(&entry.with(Value::Text(entry.key.clone())), from)?;
            Ok((key, from.under(&entry.key, entry)?))
        };
        node.entries()?.iter().map(entry).collect()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}
