//! How far a pass rate can be trusted.

/// How many standard deviations hold 95% of a normal distribution.
const Z: f64 = 1.959_964;

/// A difference that chance would give less often than this is taken for a real one.
pub(super) const SIGNIFICANCE: f64 = 0.05;

/// Wilson's 95% interval, which stays sound for few cases and for rates near 0 and 1.
pub(super) fn interval(rate: f64, cases: usize) -> (f64, f64) {
    let n = cases.max(1) as f64;
    let middle = rate + Z * Z / (2.0 * n);
    let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    let scale = 1.0 + Z * Z / n;
    (((middle - spread) / scale).max(0.0), ((middle + spread) / scale).min(1.0))
}

/// The two-sided sign test: how often a fair coin splits this unevenly, or more so.
pub(super) fn sign_test(wins: usize, losses: usize) -> f64 {
    let n = (wins + losses) as f64;
    // In logarithms, since 2^-n is 0 for a thousand cases.
    let mut log_chance = -n * 2_f64.ln();
    let mut tail = 0.0;
    for k in 0..=wins.min(losses) {
        tail += log_chance.exp();
        log_chance += ((n - k as f64) / (k as f64 + 1.0)).ln();
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::{interval, sign_test};

    #[test]
    fn intervals_are_wilsons() {
        for (rate, cases, low, high) in
            [(0.85, 20, 0.6396, 0.9476), (1.0, 10, 0.7225, 1.0), (0.0, 1, 0.0, 0.7935)]
        {
            let found = interval(rate, cases);
            assert!((found.0 - low).abs() < 1e-4 && (found.1 - high).abs() < 1e-4, "{found:?}");
        }
    }

    #[test]
    fn the_sign_test_is_exact() {
        for (wins, losses, p) in
            [(0, 0, 1.0), (5, 0, 0.0625), (1, 9, 22.0 / 1024.0), (3, 3, 1.0), (2000, 2000, 1.0)]
        {
            assert!((sign_test(wins, losses) - p).abs() < 1e-9, "{wins} to {losses}");
        }
        assert!((0.001..0.002).contains(&sign_test(2100, 1900)));
    }
}
