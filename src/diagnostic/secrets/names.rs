//! These rules tell from a key or flag whether its value is a secret, and which values cannot be one.

use super::Certainty::{self, Possible, Sure};

/// A key that ends in one of these holds a secret.
const SECRET_ENDINGS: [&str; 17] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "licensekey",
    "connectionstring",
    // A bare `secret` mostly names a Kubernetes Secret.
    "clientsecret",
    "sharedsecret",
    "webhooksecret",
    "jwtsecret",
    "appsecret",
    "apisecret",
    "cookiesecret",
];
/// These endings are exceptions to those above.
const HARMLESS_ENDINGS: [&str; 4] =
    ["serviceaccounttoken", "initialclustertoken", "passwordsecretkey", "tokensecretkey"];
/// A key that ends in one of these holds a secret about as often as it names one.
const DOUBTFUL_ENDINGS: [&str; 6] =
    ["accountkey", "kubeconfig", "clientkey", "keydata", "credentials", "authorization"];
/// A key or flag that ends in one of these holds key material, unless it names where that is.
const KEY_MATERIAL_ENDINGS: [&str; 4] = ["tsigsecret", "hmacsecret", "aeskey", "encryptionkey"];
/// Redis takes a password after each of these words.
pub(super) const PASSWORD_DIRECTIVES: [&str; 2] = ["requirepass", "masterauth"];
/// A number of up to this many digits under a key such as `tokens` is a count.
const LONGEST_COUNT: usize = 7;
/// One of these may follow a credential's name, as in `admin_password_hash`.
const ENCODINGS: [&str; 7] = ["base64", "b64", "bcrypt", "hash", "json", "pem", "raw"];
/// A flag whose first word is one of these takes no argument.
const SWITCHES: [&str; 7] = ["allow", "ask", "disable", "enable", "no", "skip", "use"];
const HARMLESS_VALUES: [&str; 13] =
    ["", "0", "1", "true", "false", "yes", "no", "on", "off", "null", "~", "{}", "[]"];
/// A value that starts with one of these names a secret that something else fills in.
const REFERENCES: [&str; 9] = ["{{", "${", "$(", "$__", "vault:", "ref+", "op://", "arn:", "ENC["];

/// Judges a key alone: `adminPassword` holds a secret, while `existingSecret` and `passwordKey` name one.
pub fn judge_key(key: &str) -> Option<Certainty> {
    let is_doubtful = is_plural(key) || is_short_for_password(key);
    let key = folded(key);
    let is_doubtful = is_doubtful || ends_in(&key, &KEY_MATERIAL_ENDINGS);
    let name = ENCODINGS.iter().find_map(|encoding| key.strip_suffix(encoding)).unwrap_or(&key);
    if key.contains("existing") || ends_in(name, &HARMLESS_ENDINGS) {
        None
    } else if ends_in(&key, &SECRET_ENDINGS) {
        Some(Sure)
    } else if is_doubtful || ends_in(name, &SECRET_ENDINGS) || ends_in(name, &DOUBTFUL_ENDINGS) {
        Some(Possible)
    } else {
        None
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Returns whether `key` names several credentials, as `apiKeys` does and `maxTokens` does not.
pub(super) fn is_plural(key: &str) -> bool {
    if !key.trim_end_matches('+').ends_with(['s', 'S']) {
        return false;
    }
    let key = folded(key);
    let singular = key.strip_suffix('s').unwrap_or(&key);
    let is_count = key.starts_with("max") || ends_in(singular, &["maxtoken", "mintoken", "numtoken"]);
    // A map such as `secretKeys` says which of a Secret's keys to read.
    let lists_keys = singular.ends_with("secretkey");
    ends_in(singular, &SECRET_ENDINGS) && !ends_in(singular, &HARMLESS_ENDINGS) && !is_count && !lists_keys
}

fn is_key_material(key: &str) -> bool {
    ends_in(&folded(key), &KEY_MATERIAL_ENDINGS)
}

/// Recognises `DB_PASS`, `dbPwd` and `requirepass`, but not `bypass` or nginx's `proxy_pass`.
fn is_short_for_password(key: &str) -> bool {
    let word = last_word(key);
    let is = |known: &str| word.eq_ignore_ascii_case(known);
    PASSWORD_DIRECTIVES.into_iter().any(is)
        || is("pass") && !folded(key).ends_with("proxypass")
        || is("pwd") && key != "PWD"
}

/// Returns the `Name` of `secretName`, or the `NAME` of `SECRET_NAME`.
pub(super) fn last_word(key: &str) -> &str {
    let part = key.trim_end_matches('+').rsplit(['-', '_', '.', '/']).next().unwrap_or(key);
    let starts_word = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    part.as_bytes().windows(2).rposition(starts_word).map_or(part, |before| &part[before + 1..])
}

/// Returns whether `word` is a flag, such as `--token`, whose next argument is a secret.
pub fn is_secret_flag(word: &str) -> bool {
    if !word.starts_with('-') || word.contains(['=', ' ']) {
        return false;
    }
    let first = word.trim_start_matches('-').split(['-', '_']).next().unwrap_or_default();
    if SWITCHES.contains(&first) {
        return false;
    }
    match judge_key(word) {
        Some(Sure) => true,
        // Other doubtful flags, such as `--kubeconfig`, take a file's path.
        Some(Possible) => is_plural(word) || is_short_for_password(word) || is_key_material(word),
        None => false,
    }
}

/// Judges a value that stands where a secret belongs.
pub fn judge_value(value: &str) -> Option<Certainty> {
    let value = value.trim();
    if HARMLESS_VALUES.iter().any(|harmless| value.eq_ignore_ascii_case(harmless)) || is_reference(value) {
        return None;
    }
    let is_template = value.contains("{{") || value.contains("${");
    // Argo CD reads `$dex.clientSecret` from a Secret, but a password may start with a dollar too.
    let is_variable = value.starts_with('$') && !value[1..].contains('$');
    let is_address =
        value.starts_with(['/', '.']) && value.contains('/') && !value.contains(char::is_uppercase)
            || value.starts_with("https://")
            || value.starts_with("http://");
    let is_blanked_out = ['x', 'X', '*', '.'].iter().any(|filler| value.chars().all(|c| c == *filler));
    let is_empty_pem = value.lines().all(|line| line.starts_with("-----") && line.len() < 50);
    let is_user_list = value.starts_with("root:x:");
    if is_template || is_variable || is_address || is_blanked_out || is_empty_pem || is_user_list {
        return Some(Possible);
    }
    Some(Sure)
}

/// Judges a value together with its key.
pub fn judge_pair(key: &str, value: &str) -> Option<Certainty> {
    let certainty = judge_key(key)?.min(judge_value(value)?);
    let is_count = value.len() <= LONGEST_COUNT && value.bytes().all(|byte| byte.is_ascii_digit());
    if is_count && folded(key).ends_with("tokens") {
        return None;
    }
    // Machines make tokens, so none is a sentence or three letters long.
    let is_generated = ["token", "apikey"].iter().any(|ending| folded(key).ends_with(ending));
    let is_unlike_token = value.len() < 4 || value.split(' ').nth(2).is_some();
    if is_generated && is_unlike_token || names_key_of_secret(key, value) {
        return Some(Possible);
    }
    Some(certainty)
}

/// Returns whether all of `value` stands for something that is filled in later.
pub(super) fn is_reference(value: &str) -> bool {
    let is_upper_case = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    };
    REFERENCES.iter().any(|start| value.starts_with(start))
        || value.starts_with('<') && value.ends_with('>')
        || value.strip_prefix('$').is_some_and(is_upper_case)
}

/// Recognises `userSecretKey: db-user` and `SMTP_PASSWORD: smtp-password`, which say where in a Secret to look.
fn names_key_of_secret(key: &str, value: &str) -> bool {
    if !value.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_.".contains(&byte)) {
        return false;
    }
    let parts: Vec<&str> = value.split(['-', '_', '.']).collect();
    if let Some(subject) = folded(key).strip_suffix("secretkey").filter(|subject| !subject.is_empty()) {
        return value.contains('.') || parts.iter().any(|part| part.len() > 1 && subject.contains(part));
    }
    let key = key.to_ascii_lowercase();
    key.contains('_') && value.contains('-') && key.split('_').all(|word| parts.contains(&word))
}

/// Drops case and separators, so that `api-key`, `API_KEY` and `apiKey` are one name.
pub(super) fn folded(key: &str) -> String {
    let mut folded = key.to_ascii_lowercase();
    folded.retain(|character| !matches!(character, '_' | '-' | '.' | '+'));
    folded
}
