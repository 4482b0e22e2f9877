//! The names of items, such as `path:/var/log/nginx`. They are stored in review files.

use std::fmt;
use std::str::FromStr;

use crate::catalog::{Capability, Invalid, Syscall};
use crate::posture::{AbsPath, Axis, Destination, Host};

/// In the order in which items are listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ItemId {
    /// All the ordinary calls.
    Allowlist,
    /// Calls that the workload will likely need in situations that no recording covers.
    Margin,
    /// One sensitive or withheld call.
    Call(Syscall),
    Capability(Capability),
    /// Turns no-new-privileges off.
    NewPrivileges,
    Host(Destination),
    /// A name that resolves, and opens no port.
    Lookup(Host),
    Path(AbsPath),
    /// A command that the baseline declares and no recording holds.
    Unrecorded(String),
    /// An axis that the target does not enforce in full.
    Gap(Axis),
    /// What the workload does, where no grant would show it.
    Behavior(BehaviorPart),
    /// The acts that break this rule and need no grant.
    Alarm(String),
    SignOff,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "lowercase")]
pub enum BehaviorPart {
    Programs,
    Listeners,
}

impl ItemId {
    /// Whether accepting it adds to the profile. The others accept a risk, or the whole.
    pub fn is_grant(&self) -> bool {
        *self < Self::Unrecorded(String::new())
    }

    /// None for what concerns the whole profile.
    pub fn axis(&self) -> Option<Axis> {
        match self {
            Self::Allowlist | Self::Margin | Self::Call(_) => Some(Axis::Seccomp),
            Self::Capability(_) | Self::NewPrivileges => Some(Axis::Capabilities),
            Self::Host(_) | Self::Lookup(_) => Some(Axis::Egress),
            Self::Path(_) => Some(Axis::Filesystem),
            Self::Gap(axis) => Some(*axis),
            Self::Unrecorded(_) | Self::Behavior(_) | Self::Alarm(_) | Self::SignOff => None,
        }
    }

    /// The id without its kind, for a sentence or a row.
    pub fn label(&self) -> String {
        match self {
            Self::Allowlist => "the call allowlist".into(),
            Self::Call(call) => call.to_string(),
            Self::Capability(capability) => capability.to_string(),
            Self::NewPrivileges => "new privileges".into(),
            Self::Host(destination) => destination.to_string(),
            Self::Lookup(name) => format!("the lookup of {name}"),
            Self::Path(path) => path.to_string(),
            Self::Margin => "the list of related calls".into(),
            Self::Unrecorded(name) => format!("the unrecorded {name}"),
            Self::Gap(axis) => format!("what is not enforced of {axis}"),
            Self::Behavior(part) => format!("the {part}"),
            Self::Alarm(rule) => format!("the alarm {rule}"),
            Self::SignOff => "the sign-off".into(),
        }
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowlist => f.write_str("seccomp:allowlist"),
            Self::Call(call) => write!(f, "syscall:{call}"),
            Self::Capability(capability) => write!(f, "capability:{capability}"),
            Self::NewPrivileges => f.write_str("privilege:new-privileges"),
            Self::Host(destination) => write!(f, "host:{destination}"),
            Self::Lookup(name) => write!(f, "lookup:{name}"),
            Self::Path(path) => write!(f, "path:{path}"),
            Self::Margin => f.write_str("seccomp:margin"),
            Self::Unrecorded(name) => write!(f, "unrecorded:{name}"),
            Self::Gap(axis) => write!(f, "gap:{axis}"),
            Self::Behavior(part) => write!(f, "behavior:{part}"),
            Self::Alarm(rule) => write!(f, "alarm:{rule}"),
            Self::SignOff => f.write_str("signoff:profile"),
        }
    }
}

impl FromStr for ItemId {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.split_once(':') {
            Some(("seccomp", "allowlist")) => Ok(Self::Allowlist),
            Some(("syscall", name)) => name.parse().map(Self::Call),
            Some(("capability", name)) => name.parse().map(Self::Capability),
            Some(("privilege", "new-privileges")) => Ok(Self::NewPrivileges),
            Some(("host", name)) => name.parse().map(Self::Host),
            Some(("lookup", name)) => match name.parse()? {
                name @ Host::Name(_) => Ok(Self::Lookup(name)),
                _ => Err(Invalid::new(
                    format!("`{name}` is not one name"),
                    "write one such as lookup:_ldap._tcp.example.com",
                )),
            },
            Some(("path", name)) => name.parse().map(Self::Path),
            Some(("seccomp", "margin")) => Ok(Self::Margin),
            Some(("unrecorded", name)) if !name.is_empty() => Ok(Self::Unrecorded(name.into())),
            Some(("gap", axis)) => axis.parse().map(Self::Gap).map_err(|_| {
                Invalid::new(
                    format!("`{axis}` is not an axis"),
                    "write seccomp, capabilities, egress or filesystem",
                )
            }),
            Some(("behavior", part)) => part.parse().map(Self::Behavior).map_err(|_| {
                Invalid::new(
                    format!("`{part}` is no part of a behavior"),
                    "write programs or listeners",
                )
            }),
            Some(("alarm", rule)) if !rule.is_empty() => Ok(Self::Alarm(rule.into())),
            Some(("signoff", "profile")) => Ok(Self::SignOff),
            _ => Err(Invalid::new(
                format!("`{text}` is not an item id"),
                "write one such as capability:CAP_CHOWN, host:NAME:443/tcp, path:/DIR or \
                 syscall:NAME; `sandbox-harden items` lists them",
            )),
        }
    }
}
