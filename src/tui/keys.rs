//! The one key table. Dispatch, the key bar, the help and the manual all read it.

use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use Context::{
    Details, Evidence, Export, Form, Help, List, Prompt, Question, Queue, SignOff, Stop, Table,
};
use Key::{Char, Code, Ctrl};

/// What has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum Context {
    /// The workloads of a project, and its items.
    Table,
    Queue,
    /// The rows of one workload.
    List,
    Details,
    Evidence,
    Export,
    SignOff,
    Stop,
    Help,
    Question,
    /// A note or an amendment: Enter adds a line.
    Form,
    /// One line: Enter confirms.
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    First,
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Accept,
    Reject,
    AcceptUntil,
    Relax,
    Overrule,
    Note,
    Withdraw,
    AcceptAll,
    Prune,
    Undo,
    Redo,
    Amend,
    SwitchStorage,
    AddGrant,
    DropSet,
    SwitchReviewer,
    Save,
    NextOpen,
    PreviousOpen,
    /// With the digit's place among the views.
    ShowView(usize),
    NextView,
    PreviousView,
    ShowTable,
    ShowQueue,
    OpenWorkload,
    NextWorkload,
    PreviousWorkload,
    Move(Motion),
    Scroll(Motion),
    Open,
    Fold,
    Unfold,
    ShowEvidence,
    Filter,
    OnlyDifferences,
    Tick,
    TickRebuilds,
    TickAllRebuilds,
    ShowExport,
    Compare,
    SwitchMode,
    AllFormats,
    ChooseOutput,
    NextField,
    Confirm,
    Back,
    ShowHelp,
    Quit,
    Interrupt,
    Suspend,
    Repaint,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Code(KeyCode),
}

impl Key {
    /// None for a combination that no binding can have.
    pub fn of(event: KeyEvent) -> Option<Self> {
        // Windows reports AltGr as Ctrl with Alt.
        const ALT_GR: KeyModifiers = KeyModifiers::CONTROL.union(KeyModifiers::ALT);
        match (event.code, event.modifiers.difference(KeyModifiers::SHIFT)) {
            (KeyCode::Char(character), KeyModifiers::NONE | ALT_GR) => Some(Char(character)),
            // A line feed, as in text that a terminal pastes key by key.
            (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some(ENTER),
            (KeyCode::Char(letter), KeyModifiers::CONTROL) => Some(Ctrl(letter)),
            (code, KeyModifiers::NONE) => Some(Code(code)),
            _ => None,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Char(' ') => f.write_str("Space"),
            Char(character) => write!(f, "{character}"),
            Ctrl(letter) => write!(f, "Ctrl-{}", letter.to_ascii_uppercase()),
            Code(code) => f.write_str(match code {
                KeyCode::Up => "↑",
                KeyCode::Down => "↓",
                KeyCode::Left => "←",
                KeyCode::Right => "→",
                KeyCode::PageUp => "PgUp",
                KeyCode::PageDown => "PgDn",
                KeyCode::BackTab => "Shift-Tab",
                _ => return write!(f, "{code:?}"),
            }),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub keys: &'static [Key],
    pub action: Action,
    pub contexts: &'static [Context],
    pub help: &'static str,
    /// Its word in the key bar, and its rank there: the highest is the first to go when room is short.
    pub bar: Option<(&'static str, u8)>,
}

const fn bind(
    keys: &'static [Key],
    action: Action,
    contexts: &'static [Context],
    help: &'static str,
) -> Binding {
    Binding { keys, action, contexts, help, bar: None }
}

impl Binding {
    const fn bar(self, word: &'static str, rank: u8) -> Self {
        Self { bar: Some((word, rank)), ..self }
    }

    /// "↓ j".
    pub fn key_names(&self) -> String {
        self.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" ")
    }
}

pub const ENTER: Key = Code(KeyCode::Enter);
const ESC: Key = Code(KeyCode::Esc);
const TAB: Key = Code(KeyCode::Tab);
const UP: &[Key] = &[Code(KeyCode::Up), Char('k')];
const DOWN: &[Key] = &[Code(KeyCode::Down), Char('j')];
const PAGE_UP: &[Key] = &[Code(KeyCode::PageUp)];
const PAGE_DOWN: &[Key] = &[Code(KeyCode::PageDown)];
const FIRST: &[Key] = &[Code(KeyCode::Home), Char('g')];
const LAST: &[Key] = &[Code(KeyCode::End), Char('G')];

const ITEMS: &[Context] = &[List, Details, Queue];
const VIEWS: &[Context] = &[List, Details];
const REVIEW: &[Context] = &[List, Details, Queue, Table];
const ANY_PLACE: &[Context] = &[List, Details, Queue, Table, Stop];
const PLACES: &[Context] = &[List, Queue, Table];
const LONG_LISTS: &[Context] = &[List, Queue, Table, Evidence];
const LISTS: &[Context] = &[List, Queue, Table, Evidence, Export, SignOff];
const TEXTS: &[Context] = &[Details, Stop, Help, Question];
const LONG_TEXTS: &[Context] = &[Details, Export, SignOff, Stop, Help, Question];
const PAGED: &[Context] = &[List, Queue, Table, Details, Evidence, Export, Stop, Help, Question];
const BACK: &[Context] =
    &[List, Queue, Table, Details, Evidence, Export, SignOff, Stop, Form, Prompt];
const SCREENS: &[Context] = &[List, Queue, Table, Details, Evidence, Export, SignOff, Stop];
const ALL: &[Context] =
    &[List, Queue, Table, Details, Evidence, Export, SignOff, Stop, Help, Question, Form, Prompt];

/// In sections, each with its title.
#[rustfmt::skip]
pub const TABLE: &[(&str, &[Binding])] = &[
    ("Judge", &[
        bind(&[Char('a')], Action::Accept, ITEMS, "Accept the row and move on, or open the sign-off").bar("accept", 1),
        bind(&[Char('x')], Action::Relax, ITEMS,
            "Relax the baseline for a withheld item, with a reason").bar("relax", 1),
        bind(&[Char('O')], Action::Overrule, ITEMS, "Overrule another's reject, with a reason").bar("overrule", 2),
        bind(&[Char('T')], Action::AcceptUntil, ITEMS, "Accept it until a day, after which \
            it reopens").bar("until", 8),
        bind(&[Char('n')], Action::Note, ITEMS, "Add a note to the item's thread").bar("note", 3),
        bind(&[Char('r')], Action::Reject, ITEMS, "Reject the row, and say why").bar("reject", 1),
        bind(&[Char('u')], Action::Undo, ANY_PLACE, "Undo your last verdict or amendment").bar("undo", 4),
        bind(&[Char('U'), Ctrl('r')], Action::Redo, REVIEW, "Redo it"),
        bind(&[Char('w')], Action::Withdraw, ITEMS, "Withdraw your verdict on the item, however old"),
        bind(&[Char('A')], Action::AcceptAll, PLACES,
            "Accept the routine items listed; asks first").bar("routine", 5),
        bind(&[Char('D')], Action::Prune, REVIEW, "Drop the grants that the newest recording lacks; asks first"),
        bind(&[Char('p')], Action::SwitchReviewer, REVIEW, "Pass the keyboard to another \
            reviewer").bar("reviewer", 8),
        bind(&[Ctrl('s')], Action::Save, REVIEW, "Try again after a failed save"),
    ]),
    ("Sign off", &[
        bind(&[Char('y')], Action::Confirm, &[SignOff], "Sign the ticked workloads; while notes are unread, turn the page").bar("sign", 0),
        bind(&[Char(' ')], Action::Tick, &[SignOff], "Tick the workload, or leave it out").bar("tick", 1),
        bind(&[Char('b')], Action::TickRebuilds, &[SignOff], "Also approve its later builds that show nothing new").bar("rebuilds", 1),
        bind(&[Char('B')], Action::TickAllRebuilds, &[SignOff], "The same for every workload").bar("for all", 2),
    ]),
    ("Amend", &[
        bind(&[Char('m')], Action::Amend, ITEMS, "Narrow or split a path, or name a host"),
        bind(&[Char('s')], Action::SwitchStorage, ITEMS, "Switch a path between scratch and data"),
        bind(&[Char('+')], Action::AddGrant, VIEWS, "Add a documented grant or a folder of Coverage, or restore a dropped set"),
        bind(&[Char('-')], Action::DropSet, VIEWS, "Drop the selected set of related calls"),
    ]),
    ("Move", &[
        bind(&[Char(']')], Action::NextOpen, ANY_PLACE, "Next open item, in any view or workload").bar("next", 2),
        bind(&[Char('[')], Action::PreviousOpen, ANY_PLACE, "Previous open item"),
        bind(&[Char('1')], Action::ShowView(0), REVIEW, "Seccomp"),
        bind(&[Char('2')], Action::ShowView(1), REVIEW, "Capabilities"),
        bind(&[Char('3')], Action::ShowView(2), REVIEW, "Egress"),
        bind(&[Char('4')], Action::ShowView(3), REVIEW, "Filesystem"),
        bind(&[Char('5')], Action::ShowView(4), REVIEW, "Overview and sign-off"),
        bind(&[Char('6')], Action::ShowView(5), REVIEW, "Coverage: what the recordings show and lack"),
        bind(&[Char('7')], Action::ShowView(6), REVIEW, "Behavior: alarms, and what each program does"),
        bind(&[TAB], Action::NextView, VIEWS, "Next view").bar("view", 7),
        bind(&[Code(KeyCode::BackTab)], Action::PreviousView, VIEWS, "Previous view"),
        bind(DOWN, Action::Move(Motion::Down), LISTS, "Next row"),
        bind(UP, Action::Move(Motion::Up), LISTS, "Previous row"),
        bind(PAGE_DOWN, Action::Move(Motion::PageDown), LONG_LISTS, "A page of rows down"),
        bind(PAGE_UP, Action::Move(Motion::PageUp), LONG_LISTS, "A page of rows up"),
        bind(FIRST, Action::Move(Motion::First), LONG_LISTS, "First row"),
        bind(LAST, Action::Move(Motion::Last), LONG_LISTS, "Last row"),
    ]),
    ("Move among workloads", &[
        bind(&[Char('t')], Action::ShowTable, ANY_PLACE, "The table of workloads").bar("table", 3),
        bind(&[Char('i')], Action::ShowQueue, ANY_PLACE, "The queue of every workload's items").bar("queue", 4),
        bind(&[TAB], Action::ShowQueue, &[Table], "From the table to the queue"),
        bind(&[TAB], Action::ShowTable, &[Queue], "From the queue to the table"),
        bind(&[ENTER], Action::OpenWorkload, &[Table], "Open the selected workload").bar("open", 1),
        bind(&[Char('o')], Action::OpenWorkload, ITEMS, "Open the queue's item in its workload"),
        bind(&[Char('>')], Action::NextWorkload, &[List, Details, Stop], "Next workload"),
        bind(&[Char('<')], Action::PreviousWorkload, &[List, Details, Stop], "Previous workload"),
    ]),
    ("Look", &[
        bind(&[ENTER], Action::Open, &[List, Queue],
            "Open the row: its details in full, a family of calls, or an axis"),
        bind(&[Code(KeyCode::Right), Char('l')], Action::Unfold, &[List, Queue], "Unfold a family of calls, or the routine items"),
        bind(&[Code(KeyCode::Left), Char('h')], Action::Fold, &[List, Queue], "Fold it"),
        bind(&[Char('v')], Action::ShowEvidence, ITEMS, "View the evidence: who did it, and the line that shows it"),
        bind(&[Char('/')], Action::Filter, PLACES, "Filter the rows by name, basis or status").bar("filter", 5),
        bind(&[Char('d')], Action::OnlyDifferences, &[List],
            "Only the rows that differ from the baseline").bar("differences", 9),
        bind(&[Char('J')], Action::Scroll(Motion::Down), LISTS, "Scroll the text beside or below the list down"),
        bind(&[Char('K')], Action::Scroll(Motion::Up), LISTS, "Scroll it up"),
        bind(&[Char(' ')], Action::Scroll(Motion::PageDown), PAGED, "Scroll the text a page down"),
    ]),
    ("Read a long text", &[
        bind(DOWN, Action::Scroll(Motion::Down), TEXTS, "A line down"),
        bind(UP, Action::Scroll(Motion::Up), TEXTS, "A line up"),
        bind(PAGE_DOWN, Action::Scroll(Motion::PageDown), LONG_TEXTS, "A page down"),
        bind(PAGE_UP, Action::Scroll(Motion::PageUp), LONG_TEXTS, "A page up"),
        bind(FIRST, Action::Scroll(Motion::First), LONG_TEXTS, "To the start"),
        bind(LAST, Action::Scroll(Motion::Last), LONG_TEXTS, "To the end"),
    ]),
    ("Export", &[
        bind(&[Char('e')], Action::ShowExport, REVIEW, "Open the export screen").bar("export", 0),
        bind(&[ENTER], Action::Confirm, &[Export],
            "Write the whole bundle; asks before it overwrites or writes a draft").bar("write", 0),
        bind(&[Char('d'), TAB], Action::Compare, &[Export],
            "Preview, diff against the baseline or the previous export, or list what is not enforced").bar("diff", 1),
        bind(&[Char('m')], Action::SwitchMode, &[Export], "Switch between enforcing and audit mode").bar("mode", 1),
        bind(&[Char('f')], Action::AllFormats, &[Export], "List every format, or only the \
            target's").bar("formats", 2),
        bind(&[Char('o')], Action::ChooseOutput, &[Export], "Choose where to write").bar("output path", 2),
    ]),
    ("Type and answer", &[
        bind(&[Ctrl('s')], Action::Confirm, &[Form],
            "Save a note, a reason or an amendment; Enter only adds a line").bar("save", 0),
        bind(&[TAB, Code(KeyCode::BackTab)], Action::NextField, &[Form, Prompt],
            "The other field").bar("other field", 1),
        bind(&[ENTER], Action::Confirm, &[Prompt], "Confirm a filter, a name or a path").bar("confirm", 0),
        bind(&[Char('y')], Action::Confirm, &[Question], "Answer yes; while more follows, turn the page").bar("yes", 0),
        bind(&[Char('n'), ESC], Action::Back, &[Question], "Answer no").bar("no", 0),
    ]),
    ("Leave", &[
        bind(&[ESC], Action::Back, BACK, "Back one level; a draft is kept").bar("back", 0),
        bind(&[Char('?')], Action::ShowHelp, SCREENS, "Help").bar("help", 0),
        bind(&[ESC, Char('?'), Char('q')], Action::Back, &[Help], "Close the help").bar("close", 0),
        bind(&[Char('q')], Action::Quit, SCREENS, "Quit; every verdict is saved as it is made").bar("quit", 0),
        bind(&[Ctrl('c')], Action::Interrupt, ALL, "Quit from anywhere"),
        bind(&[Ctrl('z')], Action::Suspend, ALL, "Suspend to the shell"),
        bind(&[Ctrl('l')], Action::Repaint, ALL, "Repaint the screen"),
    ]),
];

pub fn bindings(context: Context) -> impl Iterator<Item = &'static Binding> {
    let all = TABLE.iter().flat_map(|(_, bindings)| *bindings);
    all.filter(move |binding| binding.contexts.contains(&context))
}

pub fn action(context: Context, key: Key) -> Option<Action> {
    bindings(context).find(|binding| binding.keys.contains(&key)).map(|binding| binding.action)
}

/// The first key for the action in that context, for a hint.
pub fn name_in(context: Context, action: Action) -> Option<String> {
    let binding = bindings(context).find(|binding| binding.action == action)?;
    binding.keys.first().map(Key::to_string)
}

/// As `name_in`, for the list.
pub fn name(action: Action) -> String {
    name_in(List, action).unwrap_or_default()
}
