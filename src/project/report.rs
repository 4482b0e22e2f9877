//! A project's profiles as one text, in a format that describes them.

use serde_json::Value;

use super::Project;
use crate::export::{self, Format, Mode, Subject, pretty_json};
use crate::input::{Error, Result};

impl Project {
    /// As reviewed so far, or with no mode, as derived.
    pub fn describe(&self, format: Format, mode: Option<Mode>) -> Result<String> {
        if !format.can_state_a_stop() {
            return Err(Error::new(
                format!("the {format} format holds one workload"),
                "pick one with --name, or get the project's bundle: export PROJECT --draft --output DIR",
            ));
        }
        let texts = self.workspaces().map(|(_, workspace)| match mode {
            Some(mode) => export::render(
                format,
                &Subject { mode, ..workspace.subject(&workspace.profile(), None) },
            ),
            None => workspace.render_unreviewed(format).map_err(|refusal| refusal.error().clone()),
        });
        let texts = texts.map(|rendered| Ok(rendered?.text));
        Ok(match format {
            Format::Html => self.page(mode.unwrap_or_default()),
            Format::Yaml => texts.collect::<Result<Vec<_>>>()?.join("---\n"),
            Format::Json | Format::Receipt => {
                let value = |text: String| serde_json::from_str(&text).unwrap_or(Value::Null);
                pretty_json(&texts.map(|text| text.map(value)).collect::<Result<Value>>()?)
            }
            _ => texts.collect::<Result<Vec<_>>>()?.join("\n"),
        })
    }

    /// An auditor also sees which workloads have no profile, and why.
    fn page(&self, mode: Mode) -> String {
        let profiles: Vec<_> =
            self.workspaces().map(|(_, workspace)| workspace.profile()).collect();
        let subjects: Vec<_> = (self.workspaces().zip(&profiles))
            .map(|((name, workspace), profile)| Subject {
                mode,
                name: name.into(),
                ..workspace.subject(profile, None)
            })
            .collect();
        let exempt = self
            .exemptions()
            .iter()
            .map(|one| (one.name.clone(), format!("Exempt: {}", one.reason)));
        let uncovered =
            self.uncovered.iter().map(|name| (name.clone(), "It has no request.".into()));
        let unread = (self.members.iter().filter(|member| member.workspace.is_err()))
            .map(|member| (member.name.clone(), "Its files cannot be read.".into()));
        let left_out: Vec<_> = exempt.chain(uncovered).chain(unread).collect();
        export::html_of_project(&self.name(), &subjects, &left_out)
    }

    /// Whether every workload's target takes this format.
    pub fn is_deployed_as(&self, format: Format) -> bool {
        self.workspaces()
            .all(|(_, workspace)| Format::of_proposal(workspace.proposal()).contains(&format))
    }
}
