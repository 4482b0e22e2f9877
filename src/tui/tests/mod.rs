//! Drives the workbench with real key events, on a virtual terminal and real files.

mod attention;
mod exporting;
mod life;
mod manual;
mod pairing;
mod projects;
mod reviewing;
mod robustness;
mod signing;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::style::Style;
use tempfile::TempDir;

use super::app::{Control, Screen};
use super::keys::Context;
use super::workbench::Workbench;
use super::{Theme, view};
use crate::project::Project;
use crate::review::Status;
use crate::workspace::Workspace;
use crate::workspace::guidance::Turn;
use crate::workspace::samples::Sample;

/// Stated needs, so that it does not move with the trace reader. The baseline withholds `CAP_SYS_TIME`.
const SHOP: &str = r#"
workload: {skill_ref: example/shop@1.0, class: batch job}
threat_context: processes untrusted uploads
baseline: docker default seccomp, default caps, open egress, writable root
needs:
  capabilities: [{name: CHOWN, reason: hands files over}, {name: SYS_TIME, reason: sets the clock}]
  syscalls: [{name: ptrace, reason: dumps its workers}]
  hosts: [{name: "192.0.2.20:9000/tcp", reason: order service}]
  writable_paths: [{name: /srv/shop, reason: orders}, {name: /var/cache/shop, reason: thumbnails}]
"#;

/// A request or a project in a scratch folder.
struct Desk {
    folder: TempDir,
    request: PathBuf,
}

impl Desk {
    fn with_sample(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let request = Sample::named(name).unwrap().unpack(folder.path()).unwrap();
        Self { folder, request }
    }

    fn with_request(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let request = folder.path().join("shop.yaml");
        fs::write(&request, text).unwrap();
        Self { folder, request }
    }

    fn beside_request(&self, name: &str) -> PathBuf {
        self.request.with_file_name(name)
    }

    fn open(&self, reviewer: &str) -> Driver {
        let project = Project::open(&self.request, None, &mut |_, _| {}).unwrap();
        Driver {
            workbench: Workbench::new(project, reviewer.into()),
            theme: Theme::load("default").unwrap(),
            size: (80, 24),
            control: None,
            now: SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000),
            pause: Duration::from_secs(2),
        }
    }
}

struct Driver {
    workbench: Workbench,
    theme: Theme,
    size: (u16, u16),
    /// What the last event asked of the terminal.
    control: Option<Control>,
    now: SystemTime,
    /// Between two keys.
    pause: Duration,
}

impl Driver {
    fn send(&mut self, event: Event) -> &mut Self {
        self.now += self.pause;
        self.control = self.workbench.handle(event, self.now);
        // As the outer loop does.
        if matches!(self.workbench.app.screen, Screen::SignOff(_)) {
            self.frame();
        }
        self
    }

    /// Each character is a key: a line feed is Enter, and `^s` is Ctrl-S.
    fn press(&mut self, keys: &str) -> &mut Self {
        let mut characters = keys.chars();
        while let Some(character) = characters.next() {
            self.send(Event::Key(match character {
                '^' => {
                    KeyEvent::new(KeyCode::Char(characters.next().unwrap()), KeyModifiers::CONTROL)
                }
                '\n' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                _ => KeyCode::Char(character).into(),
            }));
        }
        self
    }

    /// Accepts the selected row, with whatever that asks for, or rejects it if it is withheld.
    fn decide(&mut self) -> &mut Self {
        let is_withheld = self
            .workbench
            .app
            .item(self.workspace())
            .is_some_and(|(_, status)| status == Status::Withheld);
        self.press(if is_withheld { "r" } else { "a" });
        if self.workbench.app.context() == Context::Form {
            self.press("as it should^s");
        }
        while matches!(self.workbench.app.context(), Context::Question | Context::SignOff) {
            self.press("y");
        }
        self
    }

    /// Decides all that waits for the reviewer in the queue, and gives the number of decisions.
    fn work_through(&mut self) -> usize {
        let is_mine =
            |driver: &Self| driver.workbench.app.entry().is_some_and(|row| row.turn == Turn::Yours);
        if !is_mine(self.press("i")) {
            self.press("]");
        }
        (0..100).take_while(|_| is_mine(self) && self.decide().control.is_none()).count()
    }

    fn approve(&mut self) -> &mut Self {
        self.work_through();
        self.shows("approved")
    }

    fn selected(&self) -> (String, Status) {
        let (item, status) = self.workbench.app.item(self.workspace()).unwrap();
        (item.id.to_string(), status)
    }

    /// The one that the views are about.
    fn workspace(&self) -> &Workspace {
        self.workbench.project.get(self.workbench.app.current).unwrap()
    }

    fn status(&self, id: &str) -> Option<Status> {
        self.workspace().status_of(&id.parse().unwrap())
    }

    fn frame(&mut self) -> Buffer {
        let mut terminal =
            ratatui::Terminal::new(TestBackend::new(self.size.0, self.size.1)).unwrap();
        self.workbench.prepare_frame();
        let Workbench { app, project, .. } = &mut self.workbench;
        terminal.draw(|frame| view::draw(frame, app, project, &self.theme)).unwrap().buffer.clone()
    }

    fn screen(&mut self) -> String {
        let frame = self.frame();
        let row = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).collect::<String>()
        };
        frame
            .content
            .chunks(frame.area.width.into())
            .map(|cells| format!("{}\n", row(cells).trim_end()))
            .collect()
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "the screen lacks `{text}`:\n{screen}");
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "the screen has `{text}`:\n{screen}");
        self
    }

    /// The column and row where the text first stands.
    #[track_caller]
    fn place_of(&mut self, text: &str) -> (u16, u16) {
        let screen = self.shows(text).screen();
        let place = (0..)
            .zip(screen.lines())
            .find_map(|(y, row)| Some((row[..row.find(text)?].chars().count() as u16, y)));
        place.unwrap()
    }

    #[track_caller]
    fn style_of(&mut self, text: &str) -> Style {
        let place = self.place_of(text);
        self.frame()[place].style()
    }
}

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
