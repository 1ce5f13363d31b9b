//! One stable sort for the lists that are short or seldom sorted. The standard library's is compiled
//! again for each comparison, and each copy adds 8 kB to every program.

use std::cmp::Ordering;

pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(items.len(), &|left, right| compare(&items[left], &items[right]));
    swaps.into_iter().enumerate().for_each(|(to, from)| items.swap(to, from));
}

/// The place that each is swapped with, in turn, to sort a list of this length.
#[inline(never)]
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places = Vec::from_iter(0..length);
    places.sort_by(|left, right| compare(*left, *right));
    for to in 0..length {
        // An earlier swap has moved what stood there.
        while places[to] < to {
            places[to] = places[places[to]];
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_sorts_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..100 {
            let mut ours = Vec::from_iter((0..length).map(|at| (random.usize(..9), at)));
            let mut theirs = ours.clone();
            sort_by(&mut ours, |left, right| left.0.cmp(&right.0));
            theirs.sort_by_key(|item| item.0);
            assert_eq!(ours, theirs);
        }
    }
}
