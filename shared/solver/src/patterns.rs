//! A quick test that rules out most names which a pattern cannot match.

use ir::WILDCARD;

/// A Bloom filter of the pairs of adjacent bytes in a text, including its start and its end.
#[derive(Clone, Copy)]
pub struct Signature(u128);

impl Signature {
    pub fn of_name(name: &str) -> Self {
        Self::of(name, |_| true)
    }

    pub fn of_pattern(pattern: &str) -> Self {
        Self::of(pattern, |byte| byte != WILDCARD as u8)
    }

    fn of(text: &str, counts: impl Fn(u8) -> bool) -> Self {
        let pairs = [0].into_iter().chain(text.bytes()).zip(text.bytes().chain([0]));
        let bit = |(one, next): (u8, u8)| {
            let pair = u32::from(u16::from_le_bytes([one, next]));
            1 << (pair.wrapping_mul(0x9e37_79b1) >> 25)
        };
        Self(pairs.filter(|it| counts(it.0) && counts(it.1)).fold(0, |all, pair| all | bit(pair)))
    }

    /// Whether this pattern may match the name. False only if it surely does not.
    pub fn may_match(self, name: Self) -> bool {
        self.0 & !name.0 == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_match(pattern: &str, name: &str) -> bool {
        Signature::of_pattern(pattern).may_match(Signature::of_name(name))
    }

    #[test]
    fn it_rules_out_other_names_and_no_match() {
        assert!(!may_match("visit_*", "leave_node") && !may_match("*Error", "ErrorKind"));
        let mut texts = vec![String::new()];
        for at in 0..121 {
            texts.extend(['a', 'b', WILDCARD].map(|next| format!("{}{next}", texts[at])));
        }
        for (pattern, name) in texts.iter().flat_map(|one| texts.iter().map(move |it| (one, it))) {
            assert!(may_match(pattern, name) || !ir::matches(pattern, name), "{pattern} {name}");
        }
    }
}
