//! What a review is judged by, apart from its request.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{AllowedSigners, Day, Event};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    /// The minimum number of approvals, even if the request asks for fewer.
    pub least_approvals: usize,
    pub today: Day,
    /// How long a sign-off counts.
    pub max_age: Option<Duration>,
    /// Whose grants count. None where anyone's do, signed or not.
    pub signers: Option<Arc<AllowedSigners>>,
    /// Whether a sign-off may cover later builds.
    pub allows_rebuilds: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            least_approvals: 1,
            today: Day::of(SystemTime::now()),
            max_age: None,
            signers: None,
            allows_rebuilds: true,
        }
    }
}

impl Terms {
    /// The limit in days, if the sign-off is past it.
    pub(super) fn outlived_by(&self, sign_off: &Event) -> Option<u64> {
        let longest = self.max_age?;
        // A date in the future would never grow old. A day's grace allows for a clock that runs ahead.
        let latest = self.today.max(Day::of(SystemTime::now() + DAY));
        let is_fresh = sign_off.day() <= latest && self.today.since(sign_off.day()) <= longest;
        (!is_fresh).then_some(longest.as_secs() / DAY.as_secs())
    }
}
