//! Secrets in what people write. Each one here is made up.

use super::*;

const SECRETS: &str = r#"password: «Summer!Rain»
password=«$up3rMadeUp9!»
AWS_SECRET_ACCESS_KEY=«/K7MDENGbPxRfiCYwJalrXUtnFEMI0EXAMPLEKEY»
it calls https://api.example.com/v1?key=«Zx9a8d7f6MadeUp»&page=2
it calls https://api.example.com/«bot123456789:AAHdqTcvCH1vGWJxfSeofSAs0K5MadeUp0»/send
Password: «swordfish».
password: «swordfish» for the database
passphrase: «correct horse battery staple»
the password is «Summer!Rain», sadly
the password is «SummerRain»
the password for admin is «p@ss!word»
the password is «84629175»
password:«swordfish»
password (prod): «Running!»
db password -> «Summer!Rain»
api_key=«/abcdefghij»
https://example.com/?key=«abcdefgh»
mysql -uroot -p«Summer»
DB_PASS: «$ecret»
password=«ab,cd;ef&gh» and more
{"password": "«$up3r made up»"}
**token**: `«made-up»`
<password>«swordfish»</password>
api key: «qwertyuiop»
client_secret = «/Zx9+a8d7»
X-Api-Key: «MadeUp!Key»
Authorization: Token «made0up1token2»
run it with --password «swordfish» -v
sshpass -p «swordfish» ssh host
redis-cli -h db -a «swordfish» ping
postgres://app:«ma/de#up»@db:5432/x
https://hooks.example.com/services/T0AAA/B0BBB/«XXXXXXXXXXXXXXXXXXXXXXXX»
api.example.com/v3/«0123456789abcdef0123456789abcdef»
https://example.com/cb#access_token=«madeup»
https://example.com/f?x=«q8Zr2LmP0vTx7Kd4»
the key is «Zx9a8d7f6MadeUp»
use «q8Zr2LmP0vTx7Kd4Wn5Bc» there"#;

const PROSE: &str = "the password file is /etc/app/passwd
token: see the vault
password: rotated weekly
Password: not stored here
the password is required
secret: mounted read-only
token: kubernetes service account
token: /run/secrets/api
password=$DB_PASSWORD and token=${TOKEN}
password: vault:kv/app
password: <your password>
it reads /etc/passwd: nginx looks up its user
first pass: nginx
after the login it runs mkdir -p cache
auth: ldap, key: id_ed25519.pub, signature: ecdsa-sha2-nistp256
the secret `db-creds` is mounted; mail the token to reviewer-a@example.com
use --password-file or --token to log in
host:auth:8443/tcp and path:/var/lib/app
image@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
https://example.com/org/app/commit/0123456789abcdef0123456789abcdef01234567?tab=files
https://docs.example.com/API_CreateMultipartUploadV2Request.html#section-4.2
https://registry.example.com:8443/@scope/name
/nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-app-1.2/bin/app
pod web-5d4f8b7c9d-x2k4p on x86_64 calls AbstractSingletonProxyFactoryBean";

/// The lines of one note, as they are stored.
fn stored(note: &str) -> (Vec<String>, Run) {
    let scratch = traced("", &[WRITE_STATE]);
    let run = scratch.run(&["verdict", REQUEST, STATE, "note", "--reviewer", "a", "--note", note]);
    let review = scratch.read(REVIEW);
    let event: serde_json::Value =
        serde_json::from_str(&review.lines().last().unwrap()[1..]).unwrap();
    (event["note"].as_str().unwrap().lines().map(String::from).collect(), run.exits(0))
}

#[test]
fn each_secret_goes_and_what_stands_around_it_stays() {
    let (found, run) = stored(&SECRETS.replace(['«', '»'], ""));
    let expected = regex::Regex::new("«.*»").unwrap().replace_all(SECRETS, "[redacted]");
    let wrong = Vec::from_iter(found.iter().zip(expected.lines()).filter(|(a, b)| a != b));
    assert!(wrong.is_empty() && found.len() == SECRETS.lines().count(), "{wrong:#?}");
    run.says("[redacted]");
}

#[test]
fn sentences_paths_and_digests_stay() {
    let (found, run) = stored(PROSE);
    assert_eq!(found, Vec::from_iter(PROSE.lines()));
    assert!(!run.stderr.contains("redacted"));
}

#[test]
fn no_free_text_carries_one_into_our_files() {
    let text = "password: Summer!Rain";
    let needs = format!("needs: {{capabilities: [{{name: CAP_KILL, reason: '{text}'}}]}}");
    let scratch = traced(&format!("threat_context: '{text}'\n{needs}"), &[]);
    scratch.line(&format!("amend app.yaml add path:/a --reviewer a --reason '{text}'")).exits(0);
    scratch.approve(REQUEST);
    scratch.line("export app.yaml --format all -o out").exits(0);
    scratch.line(&format!("init out/new.yaml --threat '{text}'")).exits(0);
    scratch.shell(&format!("grep -r Summer out {REVIEW}"), &[]).exits(1);
}

/// Earlier releases stored such a reason among the facts, and hashed it.
#[test]
fn a_verdict_that_was_stored_with_one_still_counts() {
    let needs = "needs: {capabilities: [{name: CAP_KILL, reason: 'password: Summer!Rain'}]}";
    let (scratch, item) = (traced(needs, &[]), "capability:CAP_KILL");
    scratch.write(REVIEW, include_str!("stored_with_a_secret.yaml"));
    assert_eq!(scratch.items(REQUEST)[item]["status"], "accepted");
    assert!(!scratch.line("items app.yaml --format json").stdout.contains("Summer"));
    scratch.edit(REQUEST, "password:", "another password:");
    assert_eq!(scratch.items(REQUEST)[item]["status"], "stale");
}
