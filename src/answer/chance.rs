//! The arithmetic of belief.

use std::ops::RangeInclusive;

use crate::scores::logistic;

/// How many of some uncertain things are real, as a bell curve.
#[derive(Clone, Copy)]
pub struct Tally {
    mean: f32,
    variance: f32,
}

impl Tally {
    pub fn of(chances: impl Iterator<Item = f32>) -> Self {
        chances.fold(Self { mean: 0.0, variance: 0.0 }, |sum, chance| Self {
            mean: sum.mean + chance,
            variance: sum.variance + chance * (1.0 - chance),
        })
    }

    /// How many more this has than the other.
    pub fn less(self, other: Self) -> Self {
        Self { mean: self.mean - other.mean, variance: self.variance + other.variance }
    }

    pub fn chance_under(self, limit: f32) -> f32 {
        // The logistic curve at this slope is within 0.01 of the normal one.
        logistic(1.702 * (limit - self.mean) / self.variance.sqrt().max(1e-3))
    }

    pub fn chance_within(self, counts: &RangeInclusive<usize>) -> f32 {
        let below = if *counts.start() == 0 { 0.0 } else { self.chance_under(*counts.start() as f32 - 0.5) };
        self.chance_under(*counts.end() as f32 + 0.5) - below
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn the_bell_curve_is_near_the_exact_chance(chances in prop::collection::vec(0.0..1.0f32, 0..9), least in 0..9usize) {
            let weight = |real: u32| (0..).zip(&chances).map(|(at, p)| if real >> at & 1 == 1 { *p } else { 1.0 - p }).product::<f32>();
            let exact: f32 = (0..1u32 << chances.len()).filter(|real| real.count_ones() as usize >= least).map(weight).sum();
            prop_assert!((Tally::of(chances.iter().copied()).chance_within(&(least..=usize::MAX)) - exact).abs() < 0.1);
        }
    }
}
