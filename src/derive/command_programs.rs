//! The programs that a command line starts. Its other words may be secrets, and stay here.

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ash", "zsh"];

/// Words that stand before a command's name.
const PREFIXES: [&str; 12] =
    ["!", "{", "if", "then", "elif", "else", "while", "until", "do", "exec", "command", "time"];

/// Words that begin something which the shell does by itself.
const BUILT_IN: [&str; 26] = [
    ".", ":", "[", "[[", "}", "case", "cd", "done", "echo", "esac", "exit", "export", "false",
    "fi", "for", "kill", "printf", "read", "return", "set", "source", "test", "trap", "true",
    "umask", "wait",
];

pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// The first word, and for `sh -c SCRIPT` the programs that the script names.
pub fn programs(words: &[String]) -> Vec<String> {
    let Some((first, arguments)) = words.split_first() else { return Vec::new() };
    let mut found = vec![first.clone()];
    if SHELLS.contains(&file_name(first)) {
        let takes_script = |word: &&String| !word.starts_with("--") && is_flag_with(word, 'c');
        let script = arguments.iter().skip_while(|word| !takes_script(word)).nth(1);
        let commands = script.into_iter().flat_map(|script| simple_commands(script));
        found.extend(commands.filter_map(program_of));
    } else if file_name(first) == "env" {
        let rest = arguments.iter().position(|word| !word.contains('='));
        found.extend(rest.into_iter().flat_map(|at| programs(&arguments[at..])));
    }
    found.retain(|program| is_plain_name(program));
    found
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

/// The script, cut at each operator that stands outside quotes.
fn simple_commands(script: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped, mut previous) = (None, false, ' ');
    script.split(move |c: char| {
        let is_bare = quote.is_none() && !is_escaped;
        match quote {
            _ if is_escaped => {}
            None if matches!(c, '\'' | '"') => quote = Some(c),
            Some(open) if open == c => quote = None,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped && quote != Some('\'');
        let is_redirection = matches!(std::mem::replace(&mut previous, c), '<' | '>');
        is_bare && !is_redirection && "|&;(\n".contains(c)
    })
}

fn program_of(command: &str) -> Option<String> {
    let words = shell_words::split(command).ok()?;
    let name =
        words.into_iter().find(|word| !word.contains('=') && !PREFIXES.contains(&word.as_str()))?;
    let name = name.trim_end_matches(')');
    (!BUILT_IN.contains(&name)).then(|| name.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Vec<String> {
        programs(&shell_words::split(line).unwrap())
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
