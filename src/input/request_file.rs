//! The request file's keys, and their checked form.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::document::only_document;
use super::request::reference_of_text;
use super::yaml::{self, Parsed};
use super::{
    AuditFilter, BaselineSource, Cluster, Error, Margin, NamedFile, Need, Needs, Request, Result,
    RuntimeFacts, TargetName, Text, scrub,
};
use crate::catalog::{Arch, Capability, Engine, Invalid, Syscall, WorkloadClass};
use crate::posture::{AbsPath, Destination, Workload, WorkloadRef};

const VERSION: u32 = 2;

#[derive(Deserialize)]
#[serde(expecting = "a request: keys such as `workload:`, `baseline:` and `evidence:`")]
struct VersionKey {
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestKeys {
    #[serde(rename = "version")]
    _version: Option<u32>,
    workload: Option<Loose<WorkloadKeys>>,
    threat_context: Option<String>,
    baseline: Option<Loose<BaselineKeys>>,
    evidence: Option<List<String>>,
    audit: Option<AuditKeys>,
    runtime: Option<RuntimeKeys>,
    seccomp_base: Option<Parsed<SeccompBase>>,
    needs: Option<NeedsKeys>,
    review: Option<ReviewKeys>,
    target: Option<String>,
    margin: Option<Margin>,
    cluster: Option<Cluster>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkloadKeys {
    image_digest: Option<String>,
    skill_ref: Option<String>,
    class: Option<Parsed<WorkloadClass>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineKeys {
    files: List<String>,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `{exe: /usr/sbin/nginx}`")]
struct AuditKeys {
    exe: Option<List<String>>,
    comm: Option<List<String>>,
    pid: Option<List<u32>>,
    container: Option<List<String>>,
    profile: Option<List<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `{user: 0, cwd: /, arch: x86_64}`")]
struct RuntimeKeys {
    volumes: Option<Vec<Parsed<AbsPath>>>,
    user: Option<Parsed<Id>>,
    group: Option<Parsed<Id>>,
    cwd: Option<Parsed<AbsPath>>,
    arch: Option<Parsed<Arch>>,
}

#[derive(Default, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "lists under `capabilities`, `hosts`, `writable_paths` or `syscalls`"
)]
struct NeedsKeys {
    capabilities: Option<Vec<NeedKeys<Capability>>>,
    hosts: Option<Vec<NeedKeys<BoundedHost>>>,
    writable_paths: Option<Vec<NeedKeys<AbsPath>>>,
    syscalls: Option<Vec<NeedKeys<Syscall>>>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    bound = "T: FromStr<Err = Invalid>",
    expecting = "each need as `{name: …, reason: …}`"
)]
struct NeedKeys<T> {
    name: Parsed<T>,
    reason: Parsed<Reason>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `{approvals: 2}`")]
struct ReviewKeys {
    approvals: Option<Parsed<Approvals>>,
}

pub fn read(text: &Text, folder: &Path) -> Result<Request> {
    let root = only_document(text)?;
    let version = yaml::read::<VersionKey>(text, &root)?.version.unwrap_or(1);
    if version > VERSION {
        let problem = format!("the request has version {version}, from a newer sandbox-harden");
        return Err(root.get("version").error(problem, "upgrade sandbox-harden"));
    }
    let keys: RequestKeys = yaml::read(text, &root)?;
    let files =
        |names: Vec<String>| names.iter().map(|name| NamedFile::new(folder, name)).collect();
    let (audit, runtime) = (keys.audit.unwrap_or_default(), keys.runtime.unwrap_or_default());
    // Exports cite it, and they must not depend on the working directory.
    let file_name = Path::new(&text.name).file_name().unwrap_or_default().display().to_string();
    let mut request = Request {
        is_second_format: version == 2,
        target: keys.target.map(|name| TargetName {
            name,
            file: text.name.clone(),
            line: root.get("target").line,
        }),
        margin: keys.margin.unwrap_or_default(),
        cluster: keys.cluster.unwrap_or_default(),
        workload: match keys.workload {
            None => Workload::default(),
            Some(Loose::Text(name)) => {
                Workload { reference: reference_of_text(&name), class: None }
            }
            Some(Loose::Keys(keys)) => keys
                .checked()
                .map_err(|error| error.in_file(&text.name).at_line(root.get("workload").line))?,
        },
        baseline: keys.baseline.and_then(|baseline| match baseline {
            Loose::Text(prose) => BaselineSource::of_text(
                &prose,
                folder,
                Some((file_name.clone(), root.get("baseline").line)),
            ),
            Loose::Keys(keys) => {
                Some(BaselineSource::Files { files: files(keys.files.0), name: keys.name })
            }
        }),
        evidence: files(List::entries(keys.evidence)),
        audit: AuditFilter {
            exe: List::entries(audit.exe),
            comm: List::entries(audit.comm),
            pid: List::entries(audit.pid),
            container: List::entries(audit.container),
            profile: List::entries(audit.profile),
        },
        runtime: RuntimeFacts {
            user: runtime.user.map(|id| id.0.0),
            group: runtime.group.map(|id| id.0.0),
            cwd: runtime.cwd.map(|cwd| cwd.0),
            arch: runtime.arch.map(|arch| arch.0),
            volumes: runtime.volumes.map(|paths| paths.into_iter().map(|path| path.0).collect()),
        },
        seccomp_base: keys.seccomp_base.map(|base| base.0.0),
        approvals: keys.review.and_then(|review| review.approvals).map(|approvals| approvals.0.0),
        ..Request::default()
    };
    request.set_threat(&keys.threat_context.unwrap_or_default());
    let needs = keys.needs.unwrap_or_default();
    request.needs = Needs {
        capabilities: checked_needs(needs.capabilities, &mut request).unwrap_or_default(),
        hosts: checked_needs(needs.hosts, &mut request).map(|hosts| {
            hosts.into_iter().map(|Need { name, reason }| Need { name: name.0, reason }).collect()
        }),
        writable_paths: checked_needs(needs.writable_paths, &mut request),
        syscalls: checked_needs(needs.syscalls, &mut request).unwrap_or_default(),
    };
    Ok(request)
}

fn checked_needs<T>(
    needs: Option<Vec<NeedKeys<T>>>,
    request: &mut Request,
) -> Option<Vec<Need<T>>> {
    let checked = needs?
        .into_iter()
        .map(|need| Need { name: need.name.0, reason: request.scrubbed(&need.reason.0.0) });
    Some(checked.collect())
}

impl WorkloadKeys {
    pub fn checked(self) -> Result<Workload> {
        let given = |text: Option<String>| {
            text.map(|text| scrub(text.trim()).into_owned()).filter(|text| !text.is_empty())
        };
        let reference = match (given(self.image_digest), given(self.skill_ref)) {
            (Some(_), Some(_)) => {
                return Err(Error::new(
                    "the workload has both `image_digest` and `skill_ref`",
                    "keep one of them",
                ));
            }
            (digest, skill) => {
                digest.map(WorkloadRef::ImageDigest).or(skill.map(WorkloadRef::SkillRef))
            }
        };
        Ok(Workload { reference, class: self.class.map(|class| class.0) })
    }
}

struct BoundedHost(Destination);

impl FromStr for BoundedHost {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let destination: Destination = text.parse()?;
        destination.check_is_bounded().map(|()| Self(destination))
    }
}

struct Id(u32);

impl FromStr for Id {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let number = if text == "root" { Ok(0) } else { text.parse() };
        number.map(Self).map_err(|_| {
            Invalid::new(
                "this is not a numeric id",
                "write the number that `id` prints in the workload",
            )
        })
    }
}

struct Approvals(usize);

impl FromStr for Approvals {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        text.parse()
            .ok()
            .filter(|count| *count > 0)
            .map(Self)
            .ok_or_else(|| Invalid::new("this is not a number of reviewers", "write 1 or more"))
    }
}

struct Reason(String);

impl FromStr for Reason {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if text.is_empty() {
            Err(Invalid::new("the reason is empty", "say why the workload needs this"))
        } else {
            Ok(Self(text.into()))
        }
    }
}

struct SeccompBase(Engine);

impl FromStr for SeccompBase {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let words = text.to_lowercase().replace([' ', '_'], "-");
        words.trim_end_matches("-default").parse().map(Self).map_err(|_| {
            Invalid::new(
                format!("`{text}` is not a named profile"),
                "write docker-default, podman-default, containerd-default or cri-o-default",
            )
        })
    }
}

/// Text, or a mapping. Serde's untagged enums would lose the line and the name of a wrong key.
enum Loose<T> {
    Text(String),
    Keys(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = Loose<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text, or keys in braces such as `{files: [compose.yaml]}` or `{image_digest: …}`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Loose::Text(text.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(Loose::Keys)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// A list, or its only entry without the brackets.
struct List<T>(Vec<T>);

impl<T> List<T> {
    fn entries(list: Option<Self>) -> Vec<T> {
        list.map_or_else(Vec::new, |list| list.0)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("one value, or a list such as `[a, b]`")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(vec![T::deserialize(text.into_deserializer())?])
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
                Ok(vec![T::deserialize(number.into_deserializer())?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(entries))
            }
        }

        deserializer.deserialize_any(OneOrMany(PhantomData)).map(Self)
    }
}
