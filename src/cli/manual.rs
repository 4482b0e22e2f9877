//! `completions` and `man`, both made from the command line's own definition.

use clap::CommandFactory;
use clap_mangen::Man;

use super::{Answer, Cli, Outcome, output};
use crate::input::Error;

#[derive(clap::Args)]
pub struct CompletionArgs {
    shell: clap_complete::Shell,
}

pub fn completions(args: CompletionArgs) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(script)?;
    Ok(Answer::Yes)
}

/// One page for the program, with a section for each command.
pub fn man_page() -> Outcome {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let render = || -> std::io::Result<Vec<u8>> {
        let mut page = Vec::new();
        let top = Man::new(command.clone());
        top.render_title(&mut page)?;
        top.render_name_section(&mut page)?;
        top.render_synopsis_section(&mut page)?;
        top.render_description_section(&mut page)?;
        for subcommand in command.get_subcommands() {
            // The help text is plain and already laid out, so it only needs escaping.
            let help = subcommand
                .clone()
                .term_width(72)
                .render_help()
                .to_string()
                .replace('\\', "\\e")
                .replace('-', "\\-");
            let lines: String = help.lines().map(|line| format!("\\&{line}\n")).collect();
            page.extend(
                format!(".SH {}\n.nf\n{lines}.fi\n", subcommand.get_name().to_uppercase()).bytes(),
            );
        }
        top.render_extra_section(&mut page)?;
        Ok(page)
    };
    output::print(render().map_err(|error| Error::writing("the man page", &error))?)?;
    Ok(Answer::Yes)
}
