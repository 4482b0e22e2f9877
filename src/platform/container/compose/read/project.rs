//! Compose files laid over each other, with `include`, `extends` and `.env`.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::IndexSet;

use crate::baseline::loader::{Loader, MOST_FILES, beside, beside_by_term};
use crate::baseline::term::Term;
use crate::baseline::variables::{Variables, assignment};
use crate::input::document::{Node, Tag, blank};
use crate::input::{Error, NamedFile, Result};

const MOST_EXTENDS: usize = 32;

/// One file of a project.
#[derive(Clone)]
pub struct Layer {
    pub root: Node,
    /// Relative paths start from this file's folder: the first file of its project.
    pub home: NamedFile,
    pub variables: Rc<Variables>,
}

impl Layer {
    pub fn expand(&self, node: &Node) -> Result<Term> {
        let text = node.text()?;
        if assignment(text).is_some_and(|(name, _)| name == name.to_uppercase()) {
            return Err(node.error(
                format!("a NAME=value entry stands under `{}`", node.key),
                "move it under `environment`",
            ));
        }
        self.variables.expand(text, &node.into())
    }

    /// The file that `node` names, which has to be there.
    fn file_at(&self, node: &Node, loader: &mut Loader) -> Result<(NamedFile, Node)> {
        let file = beside_by_term(&self.home, &self.expand(node)?);
        let text = loader.referred_text(&file)?.ok_or_else(|| {
            node.error(
                format!("the file {} is not there", file.name),
                "put it there, or give the output of `docker compose config`",
            )
        })?;
        let root = loader.trees.documents(text.clone())?.into_iter().next();
        Ok((file, root.unwrap_or_else(|| blank(&text))))
    }
}

pub struct ComposeProject {
    pub layers: Vec<Layer>,
    /// The first file, whose folder the paths of an override start from.
    pub home: NamedFile,
    /// Those that the baseline names.
    pub files: Vec<NamedFile>,
}

/// Every definition of one service or network, the weakest first.
#[derive(Default)]
pub struct Stack<'a> {
    pub parts: Vec<(Node, Cow<'a, Layer>)>,
}

impl Stack<'_> {
    /// The values of `key` that still count after any `!reset` or `!override`.
    pub fn values(&self, key: &str) -> Vec<(Node, &Layer)> {
        let mut values = Vec::new();
        for (part, layer) in &self.parts {
            let value = part.get(key);
            if value.tag.is_some() {
                values.clear();
            }
            if value.tag != Some(Tag::Reset) && !value.is_null() {
                values.push((value, layer.as_ref()));
            }
        }
        values
    }

    pub fn last(&self, key: &str) -> Result<Option<Term>> {
        self.values(key).pop().map(|(value, layer)| layer.expand(&value)).transpose()
    }

    /// The wanted entries of a key that takes a mapping or a list of `NAME=VALUE`, the weakest first.
    pub fn named_values(
        &self,
        key: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Option<Term>)>> {
        let mut found = Vec::new();
        for (stated, layer) in self.values(key) {
            for entry in if stated.is_map() { stated.entries()? } else { stated.one_or_more()? } {
                let (name, value) = match entry.as_text() {
                    text if stated.is_map() => (&*entry.key, text),
                    Some(text) => text
                        .split_once('=')
                        .map_or((text, None), |(name, value)| (name, Some(value))),
                    None => continue,
                };
                if is_wanted(name) {
                    let value = value.map(|text| layer.variables.expand(text, &(&entry).into()));
                    found.push((name.to_string(), value.transpose()?));
                }
            }
        }
        Ok(found)
    }

    /// Lists are appended, file after file.
    pub fn items(&self, key: &str) -> Result<Vec<(Node, &Layer)>> {
        let mut items = Vec::new();
        for (value, layer) in self.values(key) {
            let kept = value.one_or_more()?.into_iter().filter(|item| item.tag != Some(Tag::Reset));
            items.extend(kept.map(|item| (item, layer)));
        }
        Ok(items)
    }
}

impl ComposeProject {
    /// `given` holds the variables of any files of them in the baseline, which stand in for `.env`.
    pub fn load(
        files: Vec<(NamedFile, Node)>,
        given: Option<Variables>,
        loader: &mut Loader,
    ) -> Result<Self> {
        let home = files.first().map(|(file, _)| file.clone());
        let home =
            home.ok_or_else(|| Error::new("the baseline has no Compose file", "name one"))?;
        let mut named: Vec<_> = files.iter().map(|(file, _)| file.clone()).collect();
        named.dedup();
        let mut project = Self { layers: Vec::new(), home: home.clone(), files: named };
        let variables = match given {
            Some(variables) => variables,
            None => with_files(Variables::default(), &[beside(&home, ".env")], loader)?,
        };
        project.add(
            files.into_iter().map(|(_, root)| root).collect(),
            &home,
            &Rc::new(variables),
            loader,
        )?;
        Ok(project)
    }

    fn add(
        &mut self,
        roots: Vec<Node>,
        home: &NamedFile,
        variables: &Rc<Variables>,
        loader: &mut Loader,
    ) -> Result<()> {
        for root in roots {
            let layer = Layer { root, home: home.clone(), variables: variables.clone() };
            for include in layer.root.get("include").items()? {
                self.include(&include, &layer, loader)?;
            }
            if self.layers.len() >= MOST_FILES {
                return Err(layer.root.error(
                    format!("the project has over the limit of {MOST_FILES} files and documents"),
                    "give the output of `docker compose config`",
                ));
            }
            self.layers.push(layer);
        }
        Ok(())
    }

    fn include(&mut self, include: &Node, from: &Layer, loader: &mut Loader) -> Result<()> {
        let field =
            |key| if include.is_map() { include.get(key).one_or_more() } else { Ok(Vec::new()) };
        let paths = if include.is_map() { field("path")? } else { vec![include.clone()] };
        let files =
            paths.iter().map(|path| from.file_at(path, loader)).collect::<Result<Vec<_>>>()?;
        let Some((mut home, _)) = files.first().cloned() else { return Ok(()) };
        let located = |node: &Node, suffix: &str| -> Result<NamedFile> {
            let path = from.expand(node)?;
            let name = beside(&from.home, &(path.shown() + suffix)).name;
            Ok(NamedFile { name, ..beside(&from.home, &(path.value() + suffix)) })
        };
        if let Some(folder) = field("project_directory")?.first() {
            home = located(folder, "/compose.yaml")?;
        }
        let mut variable_files =
            field("env_file")?.iter().map(|path| located(path, "")).collect::<Result<Vec<_>>>()?;
        if variable_files.is_empty() {
            variable_files.push(beside(&home, ".env"));
        }
        let variables = Rc::new(with_files(
            Variables::of_included_file(&from.variables),
            &variable_files,
            loader,
        )?);
        self.add(files.into_iter().map(|(_, root)| root).collect(), &home, &variables, loader)
    }

    /// The names under `services` or `networks`.
    pub fn names(&self, section: &str) -> Result<IndexSet<Rc<str>>> {
        let mut names = IndexSet::new();
        for layer in &self.layers {
            names.extend(layer.root.get(section).entries()?.into_iter().map(|entry| entry.key));
        }
        names.retain(|name| !name.starts_with("x-") && !self.stack(section, name).parts.is_empty());
        Ok(names)
    }

    /// Without what `extends` brings in.
    pub fn stack(&self, section: &str, name: &str) -> Stack<'_> {
        let mut stack = Stack::default();
        for layer in self.layers.iter().filter(|layer| layer.root.get(section).has(name)) {
            let part = layer.root.get(section).get(name);
            if part.tag.is_some() {
                stack.parts.clear();
            }
            if part.tag != Some(Tag::Reset) {
                stack.parts.push((part, Cow::Borrowed(layer)));
            }
        }
        stack
    }

    pub fn service(&self, name: &str, loader: &mut Loader) -> Result<Stack<'_>> {
        let mut stack = Stack::default();
        for part in self.stack("services", name).parts {
            let mut chain = vec![part];
            while let Some((service, layer)) =
                chain.last().filter(|(service, _)| !service.get("extends").is_null())
            {
                let (base, layer) = extended(&service.get("extends"), layer, loader)?;
                let is_base = |(seen, from): &(Node, Cow<'_, Layer>)| {
                    let is_same_home = || {
                        same_file::is_same_file(&from.home.path, &layer.home.path).unwrap_or(false)
                    };
                    (&seen.key, seen.line) == (&base.key, base.line)
                        && (seen.file == base.file || is_same_home())
                };
                if chain.iter().any(is_base) {
                    return Err(service.error(
                        "`extends` goes round in a circle",
                        "make one of the services stand alone",
                    ));
                }
                if chain.len() > MOST_EXTENDS {
                    return Err(service.error(
                        format!("`extends` goes deeper than the limit of {MOST_EXTENDS} services"),
                        "give the output of `docker compose config`",
                    ));
                }
                chain.push((base, Cow::Owned(layer)));
            }
            stack.parts.extend(chain.into_iter().rev());
        }
        Ok(stack)
    }
}

fn extended(extends: &Node, from: &Layer, loader: &mut Loader) -> Result<(Node, Layer)> {
    let mut layer = from.clone();
    let name = from.expand(&if extends.as_text().is_some() {
        extends.clone()
    } else {
        extends.get("service")
    })?;
    if extends.has("file") {
        (layer.home, layer.root) = from.file_at(&extends.get("file"), loader)?;
    }
    let services = layer.root.get("services");
    if !services.has(&name.value()) {
        return Err(extends.error(
            format!("{} has no service `{}` to extend", layer.root.file, name.shown()),
            "correct the name",
        ));
    }
    Ok((services.get(&name.value()), layer))
}

fn with_files(
    mut variables: Variables,
    files: &[NamedFile],
    loader: &mut Loader,
) -> Result<Variables> {
    for file in files {
        if let Some(text) = loader.referred_text(file)? {
            variables.read(&text)?;
        }
    }
    Ok(variables)
}
