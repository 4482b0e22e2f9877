//! Runs a program on a pseudo-terminal and reads its screen. The workbench's benchmark uses it too.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

pub const PATIENCE: Duration = Duration::from_secs(30);

pub struct OnTerminal {
    pub master: Box<dyn MasterPty + Send>,
    pub child: Box<dyn Child + Send + Sync>,
    pub terminal: vt100::Parser,
    keyboard: Box<dyn Write + Send>,
    /// Each piece of output, with when it came.
    output: Receiver<(Instant, Vec<u8>)>,
}

pub fn command(folder: &Path, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_sandbox-harden"));
    command.args(arguments);
    command.cwd(folder);
    command.env("HOME", folder);
    command.env("TMPDIR", folder);
    command.env("TERM", "xterm-256color");
    command.env_remove("NO_COLOR");
    command
}

impl OnTerminal {
    pub fn start(command: CommandBuilder, (cols, rows): (u16, u16)) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { cols, rows, ..PtySize::default() }).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let mut reader = pair.master.try_clone_reader().unwrap();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(size @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send((Instant::now(), bytes[..size].to_vec()));
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self {
            master: pair.master,
            child,
            terminal: vt100::Parser::new(rows, cols, 0),
            keyboard,
            output,
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Takes in the next piece of output; none after `patience`, or once the program has ended.
    pub fn read(&mut self, patience: Duration) -> Option<(Instant, Vec<u8>)> {
        self.output.recv_timeout(patience).ok().inspect(|(_, bytes)| self.terminal.process(bytes))
    }

    /// When the next frame was complete. Each ends by hiding or showing the cursor.
    pub fn end_of_frame(&mut self) -> Instant {
        let mut frame = Vec::new();
        loop {
            let (at, bytes) = self.read(PATIENCE).unwrap();
            frame.extend(bytes);
            if frame.windows(5).any(|part| part == b"\x1b[?25") {
                return at;
            }
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        while !is_so(self.terminal.screen()) {
            let has_more = self.read(PATIENCE).is_some();
            assert!(has_more, "never saw {what}:\n{}", self.terminal.screen().contents());
        }
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contents().contains(text))
    }
}

impl Drop for OnTerminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}
