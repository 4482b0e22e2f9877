//! A shell script as commands of words. Nothing is run: a substitution is an unset variable.

use std::collections::HashMap;
use std::rc::Rc;

use crate::baseline::Origin;
use crate::baseline::term::{Piece, Term, Variable};
use crate::baseline::variables::{Variables, assignment, bracketed};
use crate::input::{Error, Result, Text};

const CURRENT_FOLDER: &str = "PWD";

pub fn is_current_folder(variable: &str) -> bool {
    variable == CURRENT_FOLDER
}

const BEFORE_A_COMMAND: [&str; 8] =
    ["then", "else", "do", "{", "export", "readonly", "local", "declare"];

/// The name, with any `+`, and the value of `NAME=value` or `NAME+=value`.
fn assigned(word: &Term) -> Option<(String, Term)> {
    let (name, value) = word.split_once('=')?;
    let name = name.value();
    assignment(&format!("{}=", name.strip_suffix('+').unwrap_or(&name)))?;
    Some((name, value))
}

/// `2>/dev/null` may stand anywhere in a command, and is no word of it.
fn without_redirections(command: Vec<Term>) -> Vec<Term> {
    let mut words = command.into_iter();
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.written().trim_start_matches(['1', '2']) {
            ">" | ">>" | "<" => drop(words.next()),
            text if text.starts_with('>') => {}
            _ => kept.push(word),
        }
    }
    kept
}

struct Lexer<'a> {
    rest: &'a str,
    file: &'a str,
    line: u64,
    variables: Variables,
    word: Option<Term>,
    command: Vec<Term>,
    commands: Vec<Vec<Term>>,
    arrays: HashMap<String, Vec<Term>>,
    /// The name of the array whose items are being read.
    array: Option<String>,
    /// How many `if` and `case` blocks it stands in.
    open_conditions: usize,
    /// The command follows `&&` or `||`.
    is_chained: bool,
    /// The words in hand are the patterns of a `case`, and no command.
    is_in_patterns: bool,
}

/// `first_line` is the line of the file on which the text starts.
pub fn commands(text: &Text, first_line: u64, variables: Variables) -> Result<Vec<Vec<Term>>> {
    let mut lexer = Lexer {
        rest: &text.content,
        file: &text.name,
        line: first_line,
        variables,
        word: None,
        command: Vec::new(),
        commands: Vec::new(),
        arrays: HashMap::new(),
        array: None,
        open_conditions: 0,
        is_chained: false,
        is_in_patterns: false,
    };
    while let Some(character) = lexer.rest.chars().next() {
        lexer.step(character)?;
    }
    lexer.end_command();
    Ok(lexer.commands)
}

impl<'a> Lexer<'a> {
    fn step(&mut self, character: char) -> Result<()> {
        let after = &self.rest[character.len_utf8()..];
        let ends_line = || after.trim_start_matches([' ', '\t']).starts_with('\n');
        match character {
            // PowerShell continues a line with a backtick, and cmd with a caret.
            '\\' | '`' | '^' if (character == '\\' || self.word.is_none()) && ends_line() => {
                self.take(after.find('\n').map_or(0, |end| end + 2));
            }
            '\\' => {
                self.take(1);
                self.take_character();
            }
            '#' | '`' if self.word.is_none() && (character == '#' || after.starts_with("``")) => {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            }
            '\'' => {
                let length = after.find('\'').ok_or_else(|| self.unclosed())?;
                self.word().pieces.push(Piece { text: after[..length].into(), variable: None });
                self.take(length + 2);
            }
            '"' => self.double_quoted()?,
            '$' | '`' => self.substitution(false)?,
            '<' if after.starts_with('<') => self.skip_here_document(),
            '(' if self.opens_array() => drop(self.take(1)),
            ')' if self.array.is_some() => {
                self.end_array();
                self.take(1);
            }
            // The `&` of `2>&1`.
            '&' if self.word.as_ref().is_some_and(|word| word.written().ends_with('>')) => {
                self.take_character()
            }
            '|' | '(' | ')' if self.is_in_patterns => {
                (self.word, self.is_in_patterns) = (None, character != ')');
                self.command.clear();
                self.take(1);
            }
            '\n' | ';' | '&' | '|' | '(' | ')' if self.array.is_none() => {
                self.end_command();
                self.is_in_patterns |= self.rest.starts_with(";;");
                self.is_chained |= self.rest.starts_with("&&") || self.rest.starts_with("||");
                self.take(1);
            }
            _ if character.is_whitespace() => {
                self.end_word();
                self.take(character.len_utf8());
            }
            _ => self.take_character(),
        }
        Ok(())
    }

    fn double_quoted(&mut self) -> Result<()> {
        let unclosed = self.unclosed();
        self.word();
        self.take(1);
        loop {
            match self.rest.as_bytes() {
                [] => return Err(unclosed),
                [b'"', ..] => break,
                [b'\\', b'\n', ..] => drop(self.take(2)),
                [b'\\', b'"' | b'\\' | b'$' | b'`', ..] => {
                    self.take(1);
                    self.take_character();
                }
                [b'$' | b'`', ..] => self.substitution(true)?,
                _ => self.take_character(),
            }
        }
        self.take(1);
        Ok(())
    }

    fn substitution(&mut self, is_quoted: bool) -> Result<()> {
        let length = match self.rest.as_bytes() {
            [b'`', ..] => self.rest[1..].find('`').map(|length| length + 2),
            [b'$', b'(', ..] => bracketed(&self.rest[1..], '(', ')').map(|length| length + 1),
            _ => return self.variable(is_quoted),
        };
        let command = self.take(length.ok_or_else(|| self.unclosed())?);
        if command.starts_with("`#") {
            return Ok(());
        }
        let is_here = command.contains("pwd") || command.contains("dirname");
        let (name, written) =
            if is_here { (CURRENT_FOLDER, "${PWD}") } else { ("a command's output", "$(…)") };
        let variable = Variable {
            is_included: false,
            name: name.into(),
            written: written.into(),
            is_set: false,
            is_partial: false,
            has_default: false,
            is_private: true,
        };
        self.word().pieces.push(Piece { text: String::new(), variable: Some(Rc::new(variable)) });
        Ok(())
    }

    fn variable(&mut self, is_quoted: bool) -> Result<()> {
        let Some((piece, length)) = self.variables.reference(self.rest, &self.origin())? else {
            self.take_character();
            return Ok(());
        };
        self.take(length);
        if piece.variable.as_ref().map_or(Ok(false), |variable| self.splice_array(variable))? {
            return Ok(());
        }
        let is_assigned = self.command.is_empty() && self.word.is_some() && self.array.is_none();
        let splits = |character: char| character.is_whitespace() && !is_quoted && !is_assigned;
        for (index, text) in piece.text.split(splits).enumerate() {
            if index > 0 {
                self.end_word();
            }
            if !text.is_empty() || piece.text.is_empty() {
                self.word().pieces.push(piece.part(text));
            }
        }
        Ok(())
    }

    /// The lines of a here-document are data, whatever they look like.
    fn skip_here_document(&mut self) {
        self.end_command();
        let marker = self.rest.trim_start_matches(['<', '-', ' ', '\'', '"', '\\']);
        let marker = marker
            .split(|character: char| !character.is_alphanumeric() && character != '_')
            .next()
            .unwrap_or("");
        if self.rest.starts_with("<<<") || marker.is_empty() {
            self.take(self.rest.len() - self.rest.trim_start_matches('<').len());
            return;
        }
        let before_marker = self.rest.split_inclusive('\n').take_while(|row| row.trim() != marker);
        self.take(before_marker.map(str::len).sum());
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count() as u64;
        self.rest = rest;
        taken
    }

    fn take_character(&mut self) {
        if let Some(character) = self.rest.chars().next() {
            self.word().push(character);
            self.take(character.len_utf8());
        }
    }

    fn word(&mut self) -> &mut Term {
        let (file, line) = (self.file, self.line);
        self.word.get_or_insert_with(|| Term {
            pieces: Vec::new(),
            origin: Origin::Line { file: file.into(), line },
        })
    }

    fn end_word(&mut self) {
        self.command.extend(self.word.take());
        let is = |word: &Term, keyword: &str| word.value() == keyword;
        match self.command.as_slice() {
            [.., case, _, last] if is(last, "in") && is(case, "case") => {
                (self.open_conditions, self.is_in_patterns) = (self.open_conditions + 1, true);
                self.command.clear();
            }
            [only] if is(only, "esac") => self.is_in_patterns = false,
            _ => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let mut command = std::mem::take(&mut self.command);
        let is_keyword = |word: &&Term| BEFORE_A_COMMAND.contains(&word.value().as_str());
        let keywords = command.iter().take_while(is_keyword).count();
        // The `-r` of `declare -r`.
        let is_option = |word: &&Term| keywords > 0 && word.value().starts_with('-');
        command.drain(..keywords + command[keywords..].iter().take_while(is_option).count());
        match command.first().map(Term::value).as_deref() {
            None => return,
            Some("if") => self.open_conditions += 1,
            Some("fi" | "esac") => self.open_conditions = self.open_conditions.saturating_sub(1),
            _ => {}
        }
        if command.iter().all(|word| assigned(word).is_some()) {
            command
                .iter()
                .filter_map(assigned)
                .for_each(|(name, value)| self.assign(&name, &value));
        } else {
            self.commands.push(without_redirections(command));
        }
        self.is_chained = false;
    }

    /// Whether the command in hand may never run.
    fn is_conditional(&self) -> bool {
        self.open_conditions > 0 || self.is_chained
    }

    /// `name` ends in `+` to append.
    fn assign(&mut self, name: &str, value: &Term) {
        let bare = name.trim_end_matches('+');
        if self.is_conditional() {
            self.variables.doubt(bare);
        } else if bare != name {
            self.variables.append(bare, value);
        } else {
            self.variables.set(bare, value);
        }
    }

    /// At `(`: whether it follows `NAME=`, and so opens an array.
    fn opens_array(&mut self) -> bool {
        let name =
            self.word.as_ref().and_then(assigned).filter(|(_, rest)| rest.written().is_empty());
        let Some((name, _)) = name else { return false };
        (self.array, self.word) = (Some(name), None);
        self.command.clear();
        true
    }

    fn end_array(&mut self) {
        self.end_word();
        let (name, items) =
            (self.array.take().unwrap_or_default(), std::mem::take(&mut self.command));
        let bare = name.trim_end_matches('+');
        if self.is_conditional() {
            self.variables.doubt(bare);
        } else if bare != name {
            self.arrays.entry(bare.into()).or_default().extend(items);
        } else {
            self.arrays.insert(name, items);
        }
        self.is_chained = false;
    }

    /// Replaces `${NAME[@]}` with the array's items.
    /// Returns false if the array is unknown or only partly known.
    fn splice_array(&mut self, variable: &Variable) -> Result<bool> {
        const PIECE_WEIGHT: usize = 256;
        let is_whole = ["[@]", "[*]"].iter().any(|index| variable.written.contains(index));
        let Some(items) = self.arrays.get(&variable.name).filter(|_| is_whole) else {
            return Ok(false);
        };
        let pieces = items.iter().flat_map(|item| &item.pieces);
        let weight = pieces.map(|piece| PIECE_WEIGHT + piece.text.len()).sum::<usize>();
        self.variables.count_growth(weight + items.len() * PIECE_WEIGHT, &self.origin())?;
        self.command.extend(items.iter().cloned());
        // The quotes around an array make no word of their own.
        self.word = None;
        Ok(!variable.is_partial)
    }

    fn origin(&self) -> Origin {
        Origin::Line { file: self.file.into(), line: self.line }
    }

    fn unclosed(&self) -> Error {
        self.origin().error("a quote or bracket is never closed", "close it")
    }
}
