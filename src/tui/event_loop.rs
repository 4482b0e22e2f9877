//! Waits for keys, signals and other reviewers, and draws only when one of them changed something.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, SystemTime};

use crossterm::event::{self, Event, MouseEventKind};

use super::app::{Control, Popup, Screen};
use super::terminal::{self, Request, Signal, Terminal};
use super::theme::{Role, Theme};
use super::view;
use super::workbench::Workbench;
use crate::input::{Error, scrub_prose};
use crate::project::Project;
use crate::review::Signer;

/// How often to look for what other reviewers wrote.
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub struct Options {
    pub reviewer: String,
    pub signer: Option<Signer>,
    pub theme: Theme,
    pub uses_mouse: bool,
    /// Said on the first screen.
    pub greeting: Option<String>,
}

/// What there is to tell once the terminal is given back.
pub struct Parting {
    pub project: Project,
    pub exports: Vec<PathBuf>,
    /// Text that was typed and never saved, each with its form's title.
    pub drafts: Vec<(String, String)>,
    pub signal: Option<Signal>,
    /// A last save that failed, or else a terminal that did.
    pub error: Option<Error>,
}

enum Input {
    /// With when it came, since a slow save must not make a held key look like several.
    Event(Event, SystemTime),
    Signal(Request),
    Failed(io::Error),
}

pub fn run(project: Project, options: Options) -> Parting {
    let mut workbench = Workbench::new(project, options.reviewer.clone());
    if let Some(signer) = &options.signer {
        workbench.sign_as(&options.reviewer, signer);
    }
    if let Some(greeting) = &options.greeting {
        workbench.app.say(Role::Heading, greeting);
    }
    let ended = attend(&mut workbench, &options);
    workbench.save();
    let Workbench { mut app, project, .. } = workbench;
    app.close_popup();
    let drafts = app
        .drafts
        .iter()
        .filter_map(|form| Some((form.title.clone(), scrub_prose(&form.draft()?).into_owned())));
    let terminal_error = ended.as_ref().err().map(|error| {
        Error::new(format!("the terminal failed: {error}"), "open the review again in a terminal")
    });
    Parting {
        project,
        drafts: drafts.collect(),
        exports: app.exports,
        signal: ended.ok().flatten(),
        error: app.save_error.or(terminal_error),
    }
}

fn attend(workbench: &mut Workbench, options: &Options) -> io::Result<Option<Signal>> {
    let (sender, inputs) = mpsc::channel();
    let for_signals = sender.clone();
    terminal::watch_signals(move |request| drop(for_signals.send(Input::Signal(request))))?;
    let mut terminal = Terminal::take(options.uses_mouse)?;
    read_events(sender)?;
    let mut next_look = Instant::now() + LOOK_EVERY;
    loop {
        workbench.prepare_frame();
        terminal.draw(|frame| {
            view::draw(frame, &mut workbench.app, &workbench.project, &options.theme)
        })?;
        let first = wait(workbench, &inputs, &mut next_look)?;
        // Everything queued, then one frame.
        for input in first.into_iter().chain(inputs.try_iter()) {
            let control = match input {
                Input::Event(event, at) => workbench.handle(event, at),
                Input::Signal(Request::End(signal)) => return Ok(Some(signal)),
                Input::Signal(Request::Suspend) => Some(Control::Suspend),
                Input::Signal(Request::Repaint) => Some(Control::Repaint),
                Input::Failed(error) => return Err(error),
            };
            match control {
                Some(Control::Quit) => return Ok(None),
                Some(Control::Suspend) => terminal.suspend()?,
                Some(Control::Repaint) => terminal.clear()?,
                // What is to be confirmed counts as shown only once it is drawn.
                None if matches!(workbench.app.screen, Screen::SignOff(_)) => break,
                None if matches!(workbench.app.popup, Some(Popup::Question(_))) => break,
                None => {}
            }
        }
    }
}

/// The next input, or none when the review file has changed the screen.
fn wait(
    workbench: &mut Workbench,
    inputs: &Receiver<Input>,
    next_look: &mut Instant,
) -> io::Result<Option<Input>> {
    loop {
        if Instant::now() >= *next_look {
            *next_look = Instant::now() + LOOK_EVERY;
            // A hang-up does not always come with its signal.
            if !terminal::is_available() {
                return inputs.try_recv().map(Some).map_err(|_| io::Error::other("it hung up"));
            }
            if workbench.refresh() {
                return Ok(None);
            }
        }
        if let Ok(input) = inputs.recv_timeout(next_look.saturating_duration_since(Instant::now()))
        {
            return Ok(Some(input));
        }
    }
}

/// On a dead terminal the read may never return, so it has a thread that nothing waits for.
fn read_events(sender: Sender<Input>) -> io::Result<()> {
    // The first poll sets up the watch for resizes. One that came before the thread ran would be lost.
    event::poll(Duration::ZERO)?;
    let read = move || loop {
        let sent = match event::read() {
            Ok(Event::Mouse(mouse)) if mouse.kind == MouseEventKind::Moved => Ok(()),
            Ok(event) => sender.send(Input::Event(event, SystemTime::now())),
            Err(error) => return drop(sender.send(Input::Failed(error))),
        };
        if sent.is_err() {
            return;
        }
    };
    std::thread::Builder::new().spawn(read).map(drop)
}
