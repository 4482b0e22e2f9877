//! The variables that are facts: those that choose code, a loader or a proxy, and those that a command expands.

use std::collections::BTreeSet;

use super::{Word, secrets};

const KEY: &str = "environment[";

const STARTS: [&str; 6] = ["LD_", "BASH_FUNC_", "CORECLR_", "GIT_CONFIG_", "LUA_", "NPM_CONFIG_"];
const ENDS: [&str; 7] =
    ["_PROXY", "_OPTS", "_JAVA_OPTIONS", "_CA_BUNDLE", "_ARGS", "_CMD", "_COMMAND"];
const NAMES: &str = "APP_MODULE BASH_ENV BUNDLE_GEMFILE BUN_OPTIONS CLASSPATH DJANGO_SETTINGS_MODULE \
    DOTNET_ADDITIONAL_DEPS DOTNET_STARTUP_HOOKS ELIXIR_ERL_OPTIONS ERL_AFLAGS ERL_FLAGS ERL_LIBS ERL_ZFLAGS \
    FLASK_APP GCONV_PATH GEM_HOME GEM_PATH GIT_EXEC_PATH GIT_SSH GLIBC_TUNABLES HOSTALIASES JAVA_HOME \
    JAVA_OPTIONS JAVA_TOOL_OPTIONS LOCALDOMAIN LOCPATH NODE_EXTRA_CA_CERTS NODE_OPTIONS NODE_PATH OPENSSL_CONF \
    OPENSSL_ENGINES OPENSSL_MODULES PATH PERL5DB PERL5LIB PERL5OPT PERLLIB PHPRC PHP_INI_SCAN_DIR \
    PIP_EXTRA_INDEX_URL PIP_INDEX_URL PS4 PYTHONBREAKPOINT PYTHONHOME PYTHONPATH PYTHONSTARTUP PYTHONUSERBASE \
    PYTHONWARNINGS RES_OPTIONS RUBYLIB RUBYOPT SHELL SHELLOPTS SSL_CERT_DIR SSL_CERT_FILE TCLLIBPATH ZDOTDIR";

/// The variables that these commands name, as `$NAME`, `${NAME}` or `$(NAME)`.
pub fn named_in<'a>(commands: impl Iterator<Item = &'a Word>) -> BTreeSet<String> {
    let name = |rest: &str| {
        let rest = rest.trim_start_matches(['{', '(']);
        rest.split(|one: char| !one.is_ascii_alphanumeric() && one != '_').next().map(String::from)
    };
    let after_dollars = commands.flat_map(|command| command.masked.split('$').skip(1));
    after_dollars.filter_map(name).filter(|name| !secrets::is_name_of_one(name)).collect()
}

/// Whether the key is of a variable that is no fact.
pub fn is_ordinary(key: &str, word: &Word, expanded: &BTreeSet<String>) -> bool {
    let Some((name, _)) = key.strip_prefix(KEY).and_then(|rest| rest.split_once(']')) else {
        return false;
    };
    let capitals = name.to_uppercase();
    let chooses_code = STARTS.iter().any(|start| capitals.starts_with(start))
        || ENDS.iter().any(|end| capitals.ends_with(end))
        || NAMES.split(' ').any(|known| known == name)
        // A shell reads the file that it names, but most use it for the name of a stage.
        || (name == "ENV" && word.value().contains('/'));
    // The name of a whole entry may come from a variable.
    !chooses_code && !expanded.contains(name) && !name.contains('$')
}
