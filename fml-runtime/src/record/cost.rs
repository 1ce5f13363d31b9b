//! Money.

use std::fmt;
use std::ops::AddAssign;

/// Whole units add up to the same total in any order.
const UNITS_IN_A_DOLLAR: f64 = 1e12;

/// A sum of dollars, some parts of which may be unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Cost {
    known: u64,
    has_unknown: bool,
}

impl Cost {
    /// `None` if any part is unknown.
    pub(crate) fn dollars(self) -> Option<f64> {
        (!self.has_unknown).then(|| self.known_dollars())
    }

    pub(crate) fn known_dollars(self) -> f64 {
        self.known as f64 / UNITS_IN_A_DOLLAR
    }
}

impl From<Option<f64>> for Cost {
    fn from(dollars: Option<f64>) -> Self {
        let known = (dollars.unwrap_or(0.0) * UNITS_IN_A_DOLLAR).round() as u64;
        Self { known, has_unknown: dollars.is_none() }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.known = self.known.saturating_add(more.known);
        self.has_unknown = self.has_unknown || more.has_unknown;
    }
}

/// In cents from a dollar up, and to three digits below that, so that little is never shown as 0.
impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = self.known_dollars();
        let decimals = match self.known.checked_ilog10() {
            None if self.has_unknown => return f.write_str("unknown"),
            None => 2,
            Some(magnitude) => 14_usize.saturating_sub(magnitude as usize).clamp(2, 12),
        };
        let digits = format!("{dollars:.decimals$}");
        let cents = digits.len() - decimals + 2;
        write!(f, "${}", &digits[..digits.trim_end_matches('0').len().max(cents)])?;
        if self.has_unknown { f.write_str(" + unknown") } else { Ok(()) }
    }
}
