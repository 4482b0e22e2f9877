//! Taking the terminal, giving it back whatever happens, and the signals that ask for that.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Frame;
use ratatui::backend::CrosstermBackend;

/// Large enough that a frame goes out in one write, and so does not flicker.
const FRAME_BYTES: usize = 1 << 16;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Whether there is a terminal to draw on. It turns false after a hang-up.
pub fn is_available() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
}

/// Restores the terminal when dropped, and before a panic prints.
pub struct Terminal {
    /// Its own drop prints to a terminal that may be gone, and would then panic.
    inner: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    uses_mouse: bool,
}

impl Terminal {
    pub fn take(uses_mouse: bool) -> io::Result<Self> {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            print_panic(panic);
        }));
        // The theme honours NO_COLOR; the library's way of doing so also cancels bold and reverse.
        crossterm::style::force_color_output(true);
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
        let inner = ManuallyDrop::new(ratatui::Terminal::new(backend)?);
        let mut taken = Self { inner, uses_mouse };
        taken.enter()?;
        Ok(taken)
    }

    fn enter(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        IS_TAKEN.store(true, Ordering::SeqCst);
        execute!(io::stdout(), EnterAlternateScreen)?;
        // An old Windows console has no such mode, and works without it.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        if self.uses_mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        self.clear()
    }

    /// Makes the next frame paint every cell.
    pub fn clear(&mut self) -> io::Result<()> {
        self.inner.clear()
    }

    pub fn draw(&mut self, view: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.inner.draw(view).map(drop)
    }

    /// Returns once the shell has resumed the process.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        #[cfg(unix)]
        signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTSTP)?;
        self.enter()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Undoes `enter` in reverse. Safe to call twice, and a step that fails does not stop the rest.
fn restore() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableMouseCapture);
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// A signal that ended the workbench.
#[derive(Clone, Copy, Debug)]
pub struct Signal(i32);

impl Signal {
    /// Ends the process as the signal would have, so that its parent sees why.
    pub fn raise(self) {
        let _ = signal_hook::low_level::emulate_default_handler(self.0);
    }
}

/// What a signal asks for.
#[cfg_attr(not(unix), allow(dead_code, reason = "only Unix has these signals"))]
pub enum Request {
    End(Signal),
    Suspend,
    Repaint,
}

/// Calls `deliver` from a thread of its own for each signal.
#[cfg(unix)]
pub fn watch_signals(deliver: impl Fn(Request) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};

    let mut signals =
        signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT])?;
    let request = |number| match number {
        SIGTSTP => Request::Suspend,
        SIGCONT => Request::Repaint,
        _ => Request::End(Signal(number)),
    };
    std::thread::Builder::new().spawn(move || signals.forever().map(request).for_each(deliver))?;
    Ok(())
}

#[cfg(not(unix))]
pub fn watch_signals(_deliver: impl Fn(Request) + Send + 'static) -> io::Result<()> {
    Ok(())
}
