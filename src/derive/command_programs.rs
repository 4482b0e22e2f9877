//! The programs that a command line starts. Its other words may be secrets, and stay here.

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ash", "zsh"];

const MOST_NESTING: usize = 8;

/// Words that stand before a command's name.
const PREFIXES: [&str; 12] =
    ["!", "{", "if", "then", "elif", "else", "while", "until", "do", "exec", "command", "time"];

/// Words that begin something which the shell does by itself.
const BUILT_IN: [&str; 25] = [
    ".", ":", "[", "[[", "}", "case", "cd", "done", "echo", "esac", "exit", "export", "false",
    "fi", "for", "printf", "read", "return", "set", "source", "test", "trap", "true", "umask",
    "wait",
];

pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// What a recording must hold to cover a command.
#[derive(Default)]
pub struct Traces {
    /// The first word, and for `sh -c SCRIPT` the programs that the script names.
    pub programs: Vec<String>,
    /// The calls that the shell makes by itself for `kill` or /dev/tcp.
    pub calls: Vec<&'static str>,
    /// Whether a variable or a whole sentence stands for a program, which so cannot be looked for.
    pub has_unnamed_program: bool,
}

impl Traces {
    pub fn of(words: &[String]) -> Self {
        let mut traces = Self::default();
        traces.add_command(words, 0);
        traces.has_unnamed_program |= !words.is_empty() && traces.programs.is_empty();
        traces
    }

    fn add_command(&mut self, words: &[String], depth: usize) {
        let Some((first, arguments)) = words.split_first() else { return };
        if !is_plain_name(first) || depth > MOST_NESTING {
            self.has_unnamed_program |= first.starts_with('$') || depth > MOST_NESTING;
            return;
        }
        self.programs.push(first.clone());
        if SHELLS.contains(&file_name(first)) {
            let takes_script = |word: &&String| !word.starts_with("--") && is_flag_with(word, 'c');
            let script = arguments.iter().skip_while(|word| !takes_script(word)).nth(1);
            script.into_iter().for_each(|script| self.add_script(script, depth + 1));
        } else if file_name(first) == "env" {
            let rest = arguments.iter().position(|word| !word.contains('='));
            rest.into_iter().for_each(|at| self.add_command(&arguments[at..], depth + 1));
        }
    }

    fn add_script(&mut self, script: &str, depth: usize) {
        for command in simple_commands(script) {
            if ["/dev/tcp/", "/dev/udp/"].iter().any(|socket| command.contains(socket)) {
                self.calls.push("connect");
            }
            let mut words = shell_words::split(&command).unwrap_or_default();
            let is_name = |word: &String| !word.contains('=') && !PREFIXES.contains(&word.as_str());
            let Some(start) = words.iter().position(is_name) else { continue };
            words[start] = words[start].trim_end_matches(')').into();
            match words[start].as_str() {
                "kill" => self.calls.push("kill"),
                name if BUILT_IN.contains(&name) => {}
                _ => self.add_command(&words[start..], depth),
            }
        }
    }
}

fn is_flag_with(word: &str, letter: char) -> bool {
    word.strip_prefix('-').is_some_and(|letters| letters.contains(letter))
}

/// A variable, a flag or a whole sentence in a program's place tells nothing, and is not repeated.
fn is_plain_name(program: &str) -> bool {
    !program.is_empty()
        && !program.starts_with('-')
        && program.chars().all(|c| c.is_alphanumeric() || "/._+-".contains(c))
}

/// A command that is being read: the script's own, or one in `$(…)` or backticks.
#[derive(Default)]
struct Pending {
    text: String,
    quote: Option<char>,
    closed_by: Option<char>,
}

/// The script, cut at each operator that stands outside quotes. A substitution is a command of its own.
fn simple_commands(script: &str) -> Vec<String> {
    let (mut commands, mut outer, mut current) = (Vec::new(), Vec::new(), Pending::default());
    let mut rest = script;
    while let Some(c) = rest.chars().next() {
        let (is_bare, expands) = (current.quote.is_none(), current.quote != Some('\''));
        let mut length = c.len_utf8();
        match c {
            '\\' if expands => {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
                current.text += &rest[..length];
            }
            _ if is_bare && current.closed_by == Some(c) => {
                commands
                    .push(std::mem::replace(&mut current, outer.pop().unwrap_or_default()).text);
            }
            '$' if expands && rest.starts_with("$((") => {
                length = rest.find("))").map_or(rest.len(), |end| end + 2);
            }
            '$' | '`' if expands && (c == '`' || rest.starts_with("$(")) => {
                let closed_by = Some(if c == '`' { '`' } else { ')' });
                length += usize::from(c == '$');
                current.text.push('$');
                outer.push(std::mem::replace(
                    &mut current,
                    Pending { closed_by, ..Pending::default() },
                ));
            }
            '#' if is_bare && current.text.chars().next_back().is_none_or(char::is_whitespace) => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            '|' | '&' | ';' | '(' | '\n' if is_bare && !current.text.ends_with(['<', '>']) => {
                commands.push(std::mem::take(&mut current.text));
            }
            _ => {
                if is_bare && matches!(c, '\'' | '"') {
                    current.quote = Some(c);
                } else if current.quote == Some(c) {
                    current.quote = None;
                }
                current.text.push(c);
            }
        }
        rest = &rest[length..];
    }
    commands.extend(outer.into_iter().chain([current]).map(|pending| pending.text));
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traces(line: &str) -> Traces {
        Traces::of(&shell_words::split(line).unwrap())
    }

    fn of(line: &str) -> Vec<String> {
        traces(line).programs
    }

    #[test]
    fn substitutions_and_inner_shells_are_looked_into() {
        assert_eq!(of(r#"sh -c '[ "$(curl "a b")" = $((1+2)) ]'"#), ["sh", "curl"]);
        assert_eq!(of("sh -c 'test `cat f` = 1 # a;b'"), ["sh", "cat"]);
        assert_eq!(of(r#"sh -c 'bash -c "wget x"'"#), ["sh", "bash", "wget"]);
        assert!(traces("sh -c '$PROBE --check'").has_unnamed_program);
        assert!(!traces("sh -c 'probe $(id) $FLAGS'").has_unnamed_program);
        assert_eq!(traces("bash -c 'echo > /dev/tcp/a/1; kill -HUP 1'").calls, ["connect", "kill"]);
    }

    #[test]
    fn a_script_gives_the_program_of_each_command() {
        assert_eq!(of("sh -c 'redis-cli ping | grep PONG'"), ["sh", "redis-cli", "grep"]);
        assert_eq!(of("/bin/sh -ec 'A=1 curl -f x 2>&1 || exit 1'"), ["/bin/sh", "curl"]);
        assert_eq!(of("bash -c 'if test $(cat f) = 1; then exec /ok; fi'"), ["bash", "cat", "/ok"]);
        assert_eq!(of("env A=1 probe -c other"), ["env", "probe"]);
    }

    #[test]
    fn no_part_of_an_argument_is_taken_for_a_program() {
        assert_eq!(of(r#"sh -c 'curl -u "me:top;secret|word" x\;y'"#), ["sh", "curl"]);
        assert_eq!(of("sh -c '$PROBE hunter2'"), ["sh"]);
        assert!(of("'mysql -phunter2'").is_empty());
    }
}
