//! A question as plain words, so that case, punctuation and spacing make no difference.

const CONTRACTIONS: [(&str, &str); 8] = [
    ("can't", "can not"),
    ("won't", "will not"),
    ("n't", " not"),
    ("'ve", " have"),
    ("'re", " are"),
    ("'ll", " will"),
    ("'m", " am"),
    ("'d", " did"),
];
/// Contractions that have lost their apostrophe, and are no other word.
const RUN_TOGETHER: [(&str, [&str; 2]); 12] = [
    ("whats", ["what", "is"]),
    ("whos", ["who", "is"]),
    ("wheres", ["where", "is"]),
    ("theres", ["there", "is"]),
    ("hows", ["how", "is"]),
    ("isnt", ["is", "not"]),
    ("arent", ["are", "not"]),
    ("wasnt", ["was", "not"]),
    ("werent", ["were", "not"]),
    ("didnt", ["did", "not"]),
    ("hasnt", ["has", "not"]),
    ("havent", ["have", "not"]),
];
/// After these, `'s` is a verb. After anything else it is a possessive.
const TAKES_IS: [&str; 12] =
    ["what", "who", "where", "when", "how", "there", "that", "it", "he", "she", "anyone", "someone"];

pub fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace(['’', '‘', '`'], "'");
    let text = CONTRACTIONS.iter().fold(text, |text, (short, long)| text.replace(short, long));
    let letters: Vec<char> = text.chars().collect();
    // "3:30" and "1.5" are one word each.
    let joins_digits = |at: usize| {
        ".:".contains(letters[at])
            && at > 0
            && letters[at - 1].is_ascii_digit()
            && letters.get(at + 1).is_some_and(char::is_ascii_digit)
    };
    let spaced: String =
        (0..letters.len())
            .map(|at| {
                if letters[at].is_alphanumeric() || letters[at] == '\'' || joins_digits(at) { letters[at] } else { ' ' }
            })
            .collect();

    let mut words = Vec::new();
    for word in spaced.split_whitespace().map(|word| word.trim_matches('\'')).filter(|word| !word.is_empty()) {
        if let Some((_, long)) = RUN_TOGETHER.iter().find(|(short, _)| *short == word) {
            words.extend(long.map(String::from));
            continue;
        }
        let owner = word.strip_suffix("'s");
        words.push(owner.unwrap_or(word).replace('\'', ""));
        words.extend(owner.filter(|owner| TAKES_IS.contains(owner)).map(|_| "is".to_owned()));
    }
    words
}

/// The number that `words` start with, in digits or spelt out, and how many of them it takes.
pub(super) fn number(words: &[&str]) -> Option<(usize, f64)> {
    const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
    const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
    let place = |list: &str, at: usize| list.split(' ').position(|name| Some(&name) == words.get(at));
    let (length, value) = match (place(TENS, 0), place(SMALL, 1).filter(|units| (1..10).contains(units))) {
        (Some(tens), units) => (1 + usize::from(units.is_some()), 20 + 10 * tens + units.unwrap_or(0)),
        _ if words.first()?.starts_with(|letter: char| letter.is_ascii_digit()) => {
            return Some((1, words[0].parse().ok()?));
        }
        _ => (1, place(SMALL, 0)?),
    };
    Some((length, value as f64))
}

/// "10s" as "10" and "s".
pub(super) fn split_digits(word: &str) -> (&str, &str) {
    word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn typing_habits_make_no_difference() {
        assert_eq!(words("\u{feff} What’s in  the DOG's bowl?!\r\n"), ["what", "is", "in", "the", "dog", "bowl"]);
        assert_eq!(words("Hasn't it moved since 3:30pm."), ["has", "not", "it", "moved", "since", "3:30pm"]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn reading_twice_changes_nothing(text in "[a-zA-Z0-9é'’ .:?\t-]{0,40}") {
            let once = words(&text);
            prop_assert!(once.iter().all(|word| !word.is_empty()));
            prop_assert_eq!(words(&once.join(" ")), once);
        }
    }
}
