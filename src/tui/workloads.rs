//! What is under review: one request, or the workloads of a project, each known by its position.

use crate::input::Error;
use crate::project::Project;
use crate::workspace::Workspace;

pub enum Workloads {
    One(Box<Workspace>),
    Project(Box<Project>),
}

impl Workloads {
    pub fn project(&self) -> Option<&Project> {
        if let Self::Project(project) = self { Some(project) } else { None }
    }

    pub fn count(&self) -> usize {
        self.project().map_or(1, |project| project.members.len())
    }

    pub fn name_of(&self, at: usize) -> String {
        match self {
            Self::One(workspace) => workspace.name(),
            Self::Project(project) => {
                project.members.get(at).map(|member| member.name.clone()).unwrap_or_default()
            }
        }
    }

    /// " in web" in a project, and nothing for a single request.
    pub fn whereabouts(&self, at: usize) -> String {
        self.project().map(|_| format!(" in {}", self.name_of(at))).unwrap_or_default()
    }

    /// None for a workload whose files cannot be read.
    pub fn get(&self, at: usize) -> Option<&Workspace> {
        match self {
            Self::One(workspace) => Some(workspace),
            Self::Project(project) => project.members.get(at)?.workspace.as_ref().ok(),
        }
    }

    pub fn get_mut(&mut self, at: usize) -> Option<&mut Workspace> {
        match self {
            Self::One(workspace) => Some(workspace),
            Self::Project(project) => project.members.get_mut(at)?.workspace.as_mut().ok(),
        }
    }

    pub fn error_of(&self, at: usize) -> Option<&Error> {
        self.project()?.members.get(at)?.workspace.as_ref().err()
    }

    pub fn readable(&self) -> impl Iterator<Item = (usize, &Workspace)> {
        (0..self.count()).filter_map(|at| Some((at, self.get(at)?)))
    }

    /// Does it to every readable workload, whatever fails, and gives the first failure.
    pub fn try_each(
        &mut self,
        mut act: impl FnMut(&mut Workspace) -> Result<(), Error>,
    ) -> Option<Error> {
        let errors = (0..self.count()).filter_map(|at| act(self.get_mut(at)?).err());
        errors.reduce(|first, _| first)
    }

    /// How many events failed saves have kept out of the review files.
    pub fn unsaved(&self) -> usize {
        self.readable().map(|(_, workspace)| workspace.unsaved()).sum()
    }
}
