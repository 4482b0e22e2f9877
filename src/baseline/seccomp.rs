//! A seccomp profile in any of its dialects, loaded as the runtime loads it.

use std::collections::BTreeSet;

use super::summary::listed;
use super::{Baseline, Setting};
use crate::catalog::{Arch, CapabilitySet, Syscall};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Action, Axis, Clause, FilterRule, Seccomp, Test};

/// Comparing conditions takes more than linear time.
const MOST_RULES_FOR_A_CALL: usize = 256;

const PROFILE_KEYS: [&str; 4] = ["defaultAction", "defaultErrnoRet", "defaultErrno", "syscalls"];
const RULE_KEYS: [&str; 8] =
    ["name", "names", "action", "args", "errno", "errnoRet", "includes", "excludes"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Docker,
    Podman,
    /// The runtime's own form, which containerd expects too: no `name`, `includes` or `excludes`.
    Oci,
}

pub fn errno_named(name: &str) -> Option<u16> {
    let is_named = |number: &u16| syscalls::Errno::new(i32::from(*number)).name() == Some(name);
    name.parse().ok().filter(|number| *number < 4096).or_else(|| (1..134).find(is_named))
}

/// Sets the baseline's filter. Its capabilities must be settled, since rules may depend on them.
/// `bases` are further profiles whose rules count too.
pub fn load(
    profile: &Node,
    bases: &[Node],
    dialect: Dialect,
    arch: Arch,
    baseline: &mut Baseline,
) -> Result<()> {
    profile.refuse_misspelt(&PROFILE_KEYS)?;
    baseline.origins.retain(|setting, _| setting.axis() != Axis::Seccomp);
    baseline.set_origin(Setting::Axis(Axis::Seccomp), &(&profile.get("defaultAction")).into());
    let mut rules = profile.get("syscalls").items()?;
    if profile.get("defaultAction").text()?.is_empty() && rules.is_empty() {
        baseline.posture.seccomp = Seccomp::new(Action::Allow);
        return Ok(());
    }
    if dialect != Dialect::Oci
        && !profile.get("architectures").items()?.is_empty()
        && !profile.get("archMap").items()?.is_empty()
    {
        return Err(profile
            .get("archMap")
            .error("the profile has both `architectures` and `archMap`", "keep one"));
    }
    for base in bases {
        rules.extend(base.get("syscalls").items()?);
    }
    baseline.posture.seccomp = Seccomp::new(action(
        profile,
        ["defaultAction", "defaultErrnoRet", "defaultErrno"],
        dialect,
    )?);
    let mut strange_names = BTreeSet::new();
    for rule in &rules {
        rule.refuse_misspelt(&RULE_KEYS)?;
        if dialect == Dialect::Oci || applies(rule, dialect, baseline.posture.capabilities, arch)? {
            add(rule, dialect, baseline, &mut strange_names)?;
        }
    }
    note_surprises(&rules, dialect, &strange_names, baseline);
    Ok(())
}

fn add(
    rule: &Node,
    dialect: Dialect,
    baseline: &mut Baseline,
    strange_names: &mut BTreeSet<String>,
) -> Result<()> {
    let action = action(rule, ["action", "errnoRet", "errno"], dialect)?;
    let clauses = clauses(&rule.get("args"))?;
    let mut names = rule.get("names").items()?;
    if dialect != Dialect::Oci && !rule.get("name").text()?.is_empty() {
        if !names.is_empty() {
            return Err(rule.error("the rule has both `name` and `names`", "keep `names`"));
        }
        names.push(rule.get("name"));
    }
    for name in names {
        let filter = &mut baseline.posture.seccomp;
        let Some(call) = Syscall::named(name.text()?) else {
            strange_names.insert(name.text()?.to_string());
            continue;
        };
        let was_settled = filter.rules_for(call).iter().any(|rule| rule.when == Clause::ALWAYS);
        if action == filter.default || was_settled {
            continue;
        }
        clauses.iter().for_each(|when| filter.add(call, FilterRule { action, when: *when }));
        if filter.rules_for(call).len() > MOST_RULES_FOR_A_CALL {
            return Err(name.error(
                format!("{call} has over the limit of {MOST_RULES_FOR_A_CALL} rules"),
                "join them into ranges",
            ));
        }
        baseline.set_origin(Setting::Call(call), &(&name).into());
    }
    Ok(())
}

fn action(holder: &Node, [action, number, name]: [&str; 3], dialect: Dialect) -> Result<Action> {
    const WANTED: &str = "an action such as SCMP_ACT_ALLOW or SCMP_ACT_ERRNO";
    let mut errno = holder.get(number).number()?;
    if dialect == Dialect::Podman && !holder.get(name).text()?.is_empty() {
        errno = holder.get(name).scalar("an error's name, such as EPERM", errno_named)?;
    }
    let action = holder.get(action);
    let read = action.scalar(WANTED, |text| {
        Some(match text.strip_prefix("SCMP_ACT_")? {
            "ALLOW" => Action::Allow,
            "LOG" => Action::Log,
            "TRACE" => Action::Trace,
            "NOTIFY" => Action::Notify,
            "ERRNO" => errno.map_or(Action::EPERM, Action::Errno),
            "TRAP" => Action::Trap,
            "KILL" | "KILL_THREAD" => Action::KillThread,
            "KILL_PROCESS" => Action::KillProcess,
            _ => return None,
        })
    })?;
    read.ok_or_else(|| action.expected(WANTED))
}

/// One clause, or one for each condition when an argument is tested twice, as runc splits them.
fn clauses(conditions: &Node) -> Result<Vec<Clause>> {
    const WANTED: &str = "a comparison such as SCMP_CMP_EQ";
    let mut tests = Vec::new();
    for condition in conditions.items()? {
        condition.refuse_misspelt(&["index", "value", "valueTwo", "op"])?;
        let index: usize = condition.get("index").number()?.unwrap_or(0);
        if index > 5 {
            return Err(condition.get("index").expected("a number from 0 to 5"));
        }
        let value = condition.get("value").number()?.unwrap_or(0);
        let second = condition.get("valueTwo").number()?.unwrap_or(0);
        let test = condition.get("op").scalar(WANTED, |text| {
            Some(match text.strip_prefix("SCMP_CMP_")? {
                "EQ" => Test::Eq(value),
                "NE" => Test::Ne(value),
                "LT" => Test::Lt(value),
                "LE" => Test::Le(value),
                "GT" => Test::Gt(value),
                "GE" => Test::Ge(value),
                "MASKED_EQ" => Test::Masked { mask: value, value: second },
                _ => return None,
            })
        })?;
        tests.push((index, test.ok_or_else(|| condition.get("op").expected(WANTED))?));
    }
    let distinct: BTreeSet<_> = tests.iter().map(|(index, _)| *index).collect();
    Ok(if distinct.len() < tests.len() {
        tests.into_iter().map(|(index, test)| Clause::on(index, test)).collect()
    } else {
        vec![
            tests
                .into_iter()
                .fold(Clause::ALWAYS, |clause, (index, test)| clause.with(index, test)),
        ]
    })
}

/// The kernel is taken to be new enough for any `minKernel`.
fn applies(rule: &Node, dialect: Dialect, held: CapabilitySet, arch: Arch) -> Result<bool> {
    let ours = if arch == Arch::X86_64 { "amd64" } else { "arm64" };
    let is_held =
        |name: &String| name.parse().is_ok_and(|one| held.contains(one) && one.name() == name);
    let (includes, excludes) = (rule.get("includes"), rule.get("excludes"));
    let arches = includes.get("arches").texts()?;
    let is_included = (arches.is_empty() || arches.iter().any(|name| name == ours))
        && includes.get("caps").texts()?.iter().all(is_held);
    let is_excluded = excludes.get("arches").texts()?.iter().any(|name| name == ours)
        || excludes.get("caps").texts()?.iter().any(is_held)
        || (dialect == Dialect::Docker && !excludes.get("minKernel").text()?.is_empty());
    Ok(is_included && !is_excluded)
}

fn note_surprises(
    rules: &[Node],
    dialect: Dialect,
    strange_names: &BTreeSet<String>,
    baseline: &mut Baseline,
) {
    let uses = |key: &str| {
        rules.iter().any(|rule| {
            rule.get(key).as_text().is_some()
                || rule.get(key).entries().is_ok_and(|set| !set.is_empty())
        })
    };
    if dialect == Dialect::Oci && ["name", "includes", "excludes"].into_iter().any(uses) {
        let what = "The seccomp profile uses `name`, `includes` or `excludes`, which containerd \
            and runc ignore and CRI-O honours; they are ignored.";
        baseline.cannot_tell(Axis::Seccomp, what, "write the profile without them");
    }
    let filter = &baseline.posture.seccomp;
    let mut actions = filter.rules().map(|(_, rule)| rule.action).chain([filter.default]);
    let is_delegated = actions.any(|action| matches!(action, Action::Trace | Action::Notify));
    drop(actions);
    if is_delegated {
        let what = "The seccomp profile hands some calls to another process to decide; they count as refused.";
        baseline.cannot_tell(
            Axis::Seccomp,
            what,
            "give a profile that allows what that process allows",
        );
    }
    let typos: Vec<_> = strange_names.iter().take(200).filter(|name| is_misspelt(name)).collect();
    if !typos.is_empty() {
        let what = format!(
            "The seccomp profile names {}, which no runtime knows; a rule for such a name does nothing.",
            listed(typos)
        );
        baseline.cannot_tell(Axis::Seccomp, what, "correct the spelling in the profile");
    }
}

/// Garbled, or one slip away from a call of ours, and not a call of a 32-bit architecture.
fn is_misspelt(name: &str) -> bool {
    let is_foreign = name.parse::<syscalls::x86::Sysno>().is_ok()
        || name.parse::<syscalls::arm::Sysno>().is_ok()
        || name == "sync_file_range2";

    let is_garbled = !name
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    let is_near = |call: Syscall| strsim::osa_distance(name, call.name()) <= 1;
    name.len() < 80 && !is_foreign && (is_garbled || Syscall::all().any(is_near))
}
