//! What an overlay or a release puts before and after every name, as two names of one object show it.

use super::LONGEST_OBJECT_NAME;

/// Takes one prefix and suffix off a name, and puts others on. A name's words are parted by hyphens.
#[derive(Clone, Debug, Default)]
pub struct Affixes {
    /// Each as it is taken off, and as it is put on.
    prefix: [Vec<String>; 2],
    suffix: [Vec<String>; 2],
    /// How many words the two names have in common between them.
    pub shared_words: usize,
}

fn words(name: &str) -> Vec<String> {
    name.split('-').map(String::from).collect()
}

impl Affixes {
    pub fn of_prefix(from: &str, to: &str) -> Self {
        Self { prefix: [words(from), words(to)], ..Self::default() }
    }

    /// One for each run of words that both names have, the longest first.
    pub fn between(from: &str, to: &str) -> Vec<Self> {
        // The work grows faster than the length.
        if from.len().max(to.len()) > LONGEST_OBJECT_NAME {
            return Vec::new();
        }
        let (from, to, mut all) = (words(from), words(to), Vec::new());
        for (here, there) in
            (0..from.len()).flat_map(|one| (0..to.len()).map(move |two| (one, two)))
        {
            if here > 0 && there > 0 && from[here - 1] == to[there - 1] {
                continue;
            }
            let run = from[here..].iter().zip(&to[there..]).take_while(|(a, b)| a == b).count();
            all.extend((run > 0).then(|| Self {
                prefix: [from[..here].into(), to[..there].into()],
                suffix: [from[here + run..].into(), to[there + run..].into()],
                shared_words: run,
            }));
        }
        all.sort_by_key(|one| std::cmp::Reverse(one.shared_words));
        all
    }

    /// None where the name lacks what is to be taken off.
    pub fn respell(&self, name: &str) -> Option<String> {
        let words = words(name);
        let core = words.strip_prefix(&*self.prefix[0])?.strip_suffix(&*self.suffix[0])?;
        Some([&self.prefix[1], core, &self.suffix[1]].concat().join("-"))
    }

    /// The prefix alone, where both names have one.
    pub fn exchange_of_prefixes(&self) -> Option<Self> {
        let prefix = Some(self.prefix.clone()).filter(|both| !both.contains(&Vec::new()))?;
        Some(Self { prefix, ..Self::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_neighbour_takes_the_affixes_that_the_workload_takes() {
        for (from, to, neighbour, expected) in [
            ("stg-web", "prod-web", "stg-db", Some("prod-db")),
            ("web", "eu-west-web", "db", Some("eu-west-db")),
            ("web-stg", "web", "db-stg", Some("db")),
            ("a-web-v1", "b-web-v2", "a-db-v1", Some("b-db-v2")),
            ("my-app-stg-web", "my-app-prod-web", "my-app-stg-db", Some("my-app-prod-db")),
            ("stg-web", "prod-web", "stgx-db", None),
            ("web", "worker", "db", None),
            ("web", &"web-".repeat(100_000), "db", None),
        ] {
            let found = Affixes::between(from, to).iter().find_map(|one| one.respell(neighbour));
            assert_eq!(found.as_deref(), expected, "{from} {to}");
        }
    }
}
