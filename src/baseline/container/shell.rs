//! A shell script as commands of words. Nothing is run: a substitution is an unset variable.

use std::rc::Rc;

use crate::baseline::Origin;
use crate::baseline::term::{Piece, Term, Variable};
use crate::baseline::variables::{Variables, assignment, bracketed};
use crate::input::{Error, Result, Text};

const CURRENT_FOLDER: &str = "PWD";

pub fn is_current_folder(variable: &str) -> bool {
    variable == CURRENT_FOLDER
}

struct Lexer<'a> {
    rest: &'a str,
    file: &'a str,
    line: u64,
    variables: Variables,
    word: Option<Term>,
    command: Vec<Term>,
    commands: Vec<Vec<Term>>,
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
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                self.end_command();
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
            name: name.into(),
            written: written.into(),
            is_set: false,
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
        let is_assigned = self.command.is_empty() && self.word.is_some();
        let splits = |character: char| character.is_whitespace() && !is_quoted && !is_assigned;
        for (index, text) in piece.text.split(splits).enumerate() {
            if index > 0 {
                self.end_word();
            }
            if !text.is_empty() || piece.text.is_empty() {
                self.word().pieces.push(piece.part(text));
            }
        }
        self.take(length);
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
    }

    fn end_command(&mut self) {
        self.end_word();
        let command = std::mem::take(&mut self.command);
        let mut words = command
            .iter()
            .skip_while(|word| ["export", "readonly", "local"].contains(&word.value().as_str()));
        if words.clone().all(|word| assignment(&word.value()).is_some()) {
            for (name, value) in words.by_ref().filter_map(|word| word.split_once('=')) {
                self.variables.set(&name.value(), &value);
            }
        } else {
            self.commands.push(command);
        }
    }

    fn origin(&self) -> Origin {
        Origin::Line { file: self.file.into(), line: self.line }
    }

    fn unclosed(&self) -> Error {
        self.origin().error("a quote or bracket is never closed", "close it")
    }
}
