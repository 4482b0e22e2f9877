//! What one ELF file imports and needs, read in one pass and in bounded memory.

use std::collections::BTreeSet;
use std::io::{self, Read};

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};

use super::Unreadable;
use super::excerpts::Excerpts;
use super::go::FunctionTable;

/// How much is kept of each end of a file. Linkers put the symbols near the start, and the section
/// headers at the end, where patchelf also moves the tables that it grows.
const END_BYTES: u64 = 16 << 20;
const CHUNK_BYTES: u64 = 64 << 10;
const MOST_LIBRARIES: usize = 512;
const MOST_NAME_BYTES: usize = 4096;

type Header = FileHeader64<LE>;

#[derive(Default)]
pub struct Elf {
    pub soname: Option<String>,
    pub loader: Option<String>,
    pub libraries: Vec<String>,
    /// Separated by NUL: an image holds thousands of files, and only a few of them will have run.
    functions: Box<str>,
    /// Whether it holds machine code that no Go table describes.
    has_c_code: bool,
}

impl Elf {
    /// `size` is that of the whole file. Fails only if the stream does.
    pub fn read(mut file: impl Read, size: u64) -> io::Result<Result<Self, Unreadable>> {
        let (mut excerpts, mut go) = (Excerpts::new(size), FunctionTable::default());
        let (mut chunk, mut offset) = (Vec::new(), 0);
        while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
            if offset == 0 {
                if let Err(reason) = check_machine(&chunk) {
                    return Ok(Err(reason));
                }
                plan(&mut excerpts, &chunk, size);
            }
            excerpts.feed(offset, &chunk);
            go.feed(&chunk);
            offset += chunk.len() as u64;
            chunk.clear();
        }
        let parsed = parse(&excerpts, go);
        Ok(parsed
            .map_err(|reason| if excerpts.has_missed() { Unreadable::TooLarge } else { reason }))
    }

    /// For one path in two tars, as of an image for two architectures: it can call what either can.
    pub fn join(&mut self, other: &Self) {
        let functions = &self.functions() | &other.functions();
        self.functions = functions.into_iter().map(|function| function + "\0").collect();
    }

    pub fn functions(&self) -> BTreeSet<String> {
        self.functions.split_terminator('\0').map(String::from).collect()
    }

    /// Whether, run as a program, it brings its own C library. The loader does too, and has a soname.
    pub fn is_static(&self) -> bool {
        self.has_c_code && self.loader.is_none() && self.soname.is_none()
    }
}

impl From<object::Error> for Unreadable {
    fn from(_: object::Error) -> Self {
        Self::Damaged
    }
}

fn check_machine(head: &[u8]) -> Result<(), Unreadable> {
    // The class and the byte order.
    if matches!(head.get(4..6), Some([1, _] | [_, 2])) {
        return Err(Unreadable::Foreign);
    }
    let machine = Header::parse(head)?.e_machine(LE);
    [elf::EM_X86_64, elf::EM_AARCH64].contains(&machine).then_some(()).ok_or(Unreadable::Foreign)
}

/// Chooses what to keep. Go's linker puts the section headers first, and the tables anywhere.
fn plan(excerpts: &mut Excerpts, head: &[u8], size: u64) {
    if size <= 2 * END_BYTES {
        return excerpts.keep(0..size);
    }
    excerpts.keep(0..END_BYTES);
    excerpts.keep(size - END_BYTES..size);
    let Ok(header) = Header::parse(head) else { return };
    let segments = header.program_headers(LE, head).unwrap_or_default().iter();
    let segments =
        segments.filter(|one| [elf::PT_DYNAMIC, elf::PT_INTERP].contains(&one.p_type(LE)));
    let sections = header.section_headers(LE, head).unwrap_or_default().iter();
    let sections =
        sections.filter(|one| [elf::SHT_DYNSYM, elf::SHT_STRTAB].contains(&one.sh_type(LE)));
    let tables =
        segments.map(|one| one.file_range(LE)).chain(sections.filter_map(|one| one.file_range(LE)));
    let mut room = END_BYTES;
    for (start, length) in tables {
        if let Some(left) = room.checked_sub(length) {
            room = left;
            excerpts.keep(start..start.saturating_add(length));
        }
    }
}

fn parse(file: &Excerpts, go: FunctionTable) -> Result<Elf, Unreadable> {
    let header = Header::parse(file)?;
    let sections = header.sections(LE, file)?;
    let is_go = [&b".note.go.buildid"[..], b".go.buildinfo", b".gopclntab"]
        .iter()
        .any(|name| sections.section_by_name(LE, name).is_some());
    if sections.is_empty() || (is_go && !go.is_found) {
        return Err(Unreadable::Packed);
    }
    let mut found = Elf { has_c_code: !go.is_found || go.has_c_code, ..Elf::default() };
    for segment in header.program_headers(LE, file)? {
        found.loader = segment.interpreter(LE, file)?.map(name).transpose()?.or(found.loader);
    }
    let dynamic = sections.dynamic_table(LE, file)?;
    for entry in &dynamic {
        match entry.tag {
            elf::DT_NEEDED if found.libraries.len() == MOST_LIBRARIES => {
                return Err(Unreadable::TooLarge);
            }
            elf::DT_NEEDED => found.libraries.push(name(dynamic.string(entry)?)?),
            elf::DT_SONAME => found.soname = Some(name(dynamic.string(entry)?)?),
            _ => {}
        }
    }
    let mut functions = go.functions;
    if !add_imports(&sections, file, &mut functions)? && found.loader.is_some() && found.has_c_code
    {
        return Err(Unreadable::Packed);
    }
    found.functions = functions.into_iter().map(|function| function + "\0").collect();
    Ok(found)
}

/// Returns whether it has a table of dynamic symbols.
fn add_imports<'a>(
    sections: &SectionTable<'a, Header, &'a Excerpts>,
    file: &'a Excerpts,
    functions: &mut BTreeSet<String>,
) -> Result<bool, Unreadable> {
    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
    for symbol in symbols.iter().skip(1).filter(|symbol| symbol.is_undefined(LE)) {
        let name = str::from_utf8(symbols.symbol_name(LE, symbol)?).ok();
        functions.extend(name.filter(|name| super::is_telling(name)).map(String::from));
    }
    Ok(!symbols.is_empty())
}

fn name(bytes: &[u8]) -> Result<String, Unreadable> {
    let name =
        (bytes.len() <= MOST_NAME_BYTES).then(|| String::from_utf8_lossy(bytes).into_owned());
    name.ok_or(Unreadable::Damaged)
}
