//! A Quadlet container's keys as the `podman run` flags that they stand for.

use std::rc::Rc;

use super::file::{QuadletFile, Setting};
use crate::baseline::Origin;
use crate::baseline::loader::file_name;
use crate::baseline::term::Term;
use crate::baseline::variables::Variables;
use crate::catalog::Engine;
use crate::input::{Result, Text};
use crate::platform::container::docker::read::command;
use crate::platform::container::read::{Container, Flag, Networks};
use crate::platform::systemd::read::unit::resolved;

/// How a key's value becomes flags.
#[derive(Clone, Copy)]
enum Form {
    /// The last value counts.
    Text,
    EachWord,
    /// The flag takes true or false.
    Switch,
    /// The flag stands, as it is, where the key is true.
    IfTrue,
}

const KEYS: [(&str, &str, Form); 37] = [
    ("AddCapability", "--cap-add=", Form::EachWord),
    ("DropCapability", "--cap-drop=", Form::EachWord),
    ("AddDevice", "--device=", Form::EachWord),
    ("GroupAdd", "--group-add=", Form::EachWord),
    ("Mask", "--security-opt=mask=", Form::EachWord),
    ("Unmask", "--security-opt=unmask=", Form::EachWord),
    ("PublishPort", "--publish=", Form::EachWord),
    ("AddHost", "--add-host=", Form::EachWord),
    ("Annotation", "--annotation=", Form::EachWord),
    ("DNS", "--dns=", Form::EachWord),
    ("DNSOption", "--dns-option=", Form::EachWord),
    ("DNSSearch", "--dns-search=", Form::EachWord),
    ("Environment", "--env=", Form::EachWord),
    ("EnvironmentFile", "--env-file=", Form::EachWord),
    ("ExposeHostPort", "--expose=", Form::EachWord),
    ("Label", "--label=", Form::EachWord),
    ("NetworkAlias", "--network-alias=", Form::EachWord),
    ("Secret", "--secret=", Form::EachWord),
    ("Sysctl", "--sysctl=", Form::EachWord),
    ("IP", "--ip=", Form::Text),
    ("IP6", "--ip6=", Form::Text),
    ("SeccompProfile", "--security-opt=seccomp=", Form::Text),
    ("AppArmor", "--security-opt=apparmor=", Form::Text),
    ("SecurityLabelType", "--security-opt=label=type:", Form::Text),
    ("SecurityLabelFileType", "--security-opt=label=filetype:", Form::Text),
    ("SecurityLabelLevel", "--security-opt=label=level:", Form::Text),
    ("UserNS", "--userns=", Form::Text),
    ("WorkingDir", "--workdir=", Form::Text),
    ("HostName", "--hostname=", Form::Text),
    ("Entrypoint", "--entrypoint=", Form::Text),
    ("HealthCmd", "--health-cmd=", Form::Text),
    ("HealthStartupCmd", "--health-startup-cmd=", Form::Text),
    ("ReadOnly", "--read-only=", Form::Switch),
    ("ReadOnlyTmpfs", "--read-only-tmpfs=", Form::Switch),
    ("RunInit", "--init=", Form::Switch),
    ("NoNewPrivileges", "--security-opt=no-new-privileges", Form::IfTrue),
    ("SecurityLabelDisable", "--security-opt=label=disable", Form::IfTrue),
];

/// Keys whose meaning depends on other files or other keys.
const OTHER_KEYS: [&str; 11] = [
    "Exec",
    "VolatileTmp",
    "Image",
    "User",
    "Group",
    "Network",
    "Volume",
    "Mount",
    "Tmpfs",
    "Pod",
    "PodmanArgs",
];

/// One container, built flag by flag so that each keeps its line.
pub struct Flags {
    pub container: Container,
    variables: Rc<Variables>,
    unit: String,
}

impl Flags {
    /// With the keys that need no other file.
    pub fn new(file: &QuadletFile, given: &Rc<Variables>) -> Result<Self> {
        let known = [KEYS.map(|(key, _, _)| key).as_slice(), &OTHER_KEYS].concat();
        file.refuse_misspelt(&known)?;
        let mut variables = Variables::under(given);
        for setting in file.environment() {
            for (name, value) in setting.words()?.iter().filter_map(|word| word.split_once('=')) {
                // Quotes and line ends would break this assignment, and no value that a
                // flag can use has them.
                let content = format!("{name}='{}'", value.replace(['\'', '\n'], " "));
                variables.read(&Text { name: setting.file.name.clone(), content })?;
            }
        }
        let mut container = Container::new(Engine::Podman, &file.file);
        container.stated = file.statements(&known);
        if let (Some(group), None) = (file.text("Group"), file.text("User")) {
            container.stated.add("Group", group);
        }
        let mut flags = Self { container, variables: Rc::new(variables), unit: file.stem().into() };
        for (key, flag, form) in KEYS {
            flags.add_key(file, key, flag, form)?;
        }
        if let Some((setting, user)) = file.last("User").zip(file.text("User")) {
            let group = file.text("Group").map(|group| format!(":{group}")).unwrap_or_default();
            flags.add(setting, &[format!("--user={user}{group}")])?;
        }
        Ok(flags)
    }

    fn add_key(&mut self, file: &QuadletFile, key: &str, flag: &str, form: Form) -> Result<()> {
        match (form, file.switch(key).zip(file.text(key))) {
            (Form::EachWord, _) => file.all(key).into_iter().try_for_each(|setting| {
                // A dash in front marks a device that need not exist.
                let flag = |word: &String| format!("{flag}{}", word.trim_start_matches('-'));
                self.add(setting, &setting.words()?.iter().map(flag).collect::<Vec<_>>())
            }),
            (Form::Text, Some(((setting, _), text))) => {
                self.add(setting, &[format!("{flag}{text}")])
            }
            (Form::Switch, Some(((setting, is_on), _))) => {
                self.add(setting, &[format!("{flag}{is_on}")])
            }
            (Form::IfTrue, Some(((setting, true), _))) => self.add(setting, &[flag.into()]),
            _ => Ok(()),
        }
    }

    /// Reads words of the unit's command as the engine will get them.
    pub fn add(&mut self, setting: &Setting, words: &[String]) -> Result<()> {
        let Origin::Line { file, line } = &setting.assignment.origin else { return Ok(()) };
        let words = words.iter().map(|word| self.for_a_shell(&beside_its_drop_in(word, setting)));
        // Start with a harmless flag, so that the line is always parsed as a list of flags.
        let content =
            ["--quiet".to_string()].into_iter().chain(words).collect::<Vec<_>>().join(" ");
        let text = Text { name: file.clone(), content };
        let blank = Container::new(Engine::Podman, &self.container.file);
        let mut one = vec![std::mem::replace(&mut self.container, blank)];
        let variables = Variables::under(&self.variables);
        command::read(&text, *line, &setting.file, variables, &mut one, &mut Networks::new())?;
        one.pop().into_iter().for_each(|read| self.container = read);
        Ok(())
    }

    /// systemd fills in `%x` and `${NAME}`, and nothing else.
    fn for_a_shell(&self, word: &str) -> String {
        let word = word.replacen("=%h/", "=~/", 1);
        let word = resolved(&word, Some(&self.unit)).unwrap_or(word);
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''").replace('\n', " "));
        let with_variables = |part: &str| {
            let mut pieces = part.split("${");
            let first = quoted(pieces.next().unwrap_or_default());
            pieces.fold(first, |done, piece| match piece.split_once('}') {
                Some((name, rest))
                    if name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') =>
                {
                    format!("{done}\"${{{name}}}\"{}", quoted(rest))
                }
                _ => done + &quoted(&format!("${{{piece}")),
            })
        };
        word.split("$$").map(with_variables).collect::<Vec<_>>().join("'$'")
    }

    /// After every flag.
    pub fn finish(mut self, file: &QuadletFile) -> Result<Container> {
        if let Some((setting, image)) = file.last("Image").zip(file.text("Image")) {
            self.add(setting, &[image.into()])?;
            let name = Term::literal(file.resource_name(), setting.assignment.origin.clone());
            self.container.flags.push((Flag::Name, name));
        }
        if let Some(setting) = file.last("Exec") {
            let term =
                |word: &String| Term::literal(as_passed(word), setting.assignment.origin.clone());
            self.container.arguments = setting.words()?.iter().map(term).collect();
            let origin = &setting.assignment.origin;
            for word in setting.words()? {
                let word = resolved(&word, Some(&self.unit)).unwrap_or(word);
                let filled_in = self.variables.expand(&word, origin);
                self.container.stated.add("command", &filled_in.unwrap_or_else(|_| term(&word)));
            }
        }
        Ok(self.container)
    }
}

/// The text that the program gets; none for a word that systemd would fill in.
fn as_passed(word: &str) -> String {
    let is_plain = !word.replace("$$", "").replace("%%", "").contains(['$', '%']);
    if is_plain { word.replace("$$", "$").replace("%%", "%") } else { String::new() }
}

/// Rewrites a seccomp path in a drop-in folder to be relative to the drop-in, since the
/// folder may have moved.
fn beside_its_drop_in(word: &str, setting: &Setting) -> String {
    match word.split_once("seccomp=") {
        Some((flag, path))
            if path.contains(".container.d/") && !setting.file.name.ends_with(".container") =>
        {
            format!("{flag}seccomp={}", file_name(path))
        }
        _ => word.into(),
    }
}
