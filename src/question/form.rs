//! What the tagger chooses among. The order of each list is that of the shipped weights.

/// An enum that can list its values, and find one by its name in the phrasings.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $value:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$about])* $value,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$value),*];

            pub fn named(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$value),)* _ => None }
            }
        }
    };
}

choices! {
    Intent {
        Presence = "presence",
        Count = "count",
        /// The most at once.
        Peak = "peak",
        When = "when",
        Duration = "duration",
        Direction = "direction",
        Colour = "colour",
        /// Which came first.
        Order = "order",
        /// Which there were more of.
        Compare = "compare",
        Recap = "recap",
        /// Whether the cameras themselves were working.
        Health = "health",
        /// A yes/no question about the weather, the light or the state of a fixture.
        Scene = "scene",
        /// Either one thing or another.
        Choice = "choice",
        /// What, who, where: the network's.
        Open = "open",
        Identity = "identity",
        Future = "future",
        Unrelated = "unrelated",
    }
}

choices! {
    Tense {
        Now = "now",
        Past = "past",
    }
}

choices! {
    /// What the subject must be doing, or have done, to count.
    Activity {
        Any = "any",
        Arrived = "arrived",
        Left = "left",
        Moving = "moving",
        Still = "still",
        Loitering = "loitering",
        /// Put down by someone.
        Placed = "placed",
        Taken = "taken",
    }
}

choices! {
    /// What a word does in a question. `models/phrasings/slots.txt` has examples.
    Role {
        Filler = "",
        Subject = "s",
        Colour = "c",
        Item = "i",
        Manner = "m",
        Ordinal = "o",
        Way = "w",
        Place = "p",
        Time = "t",
        Length = "l",
        Bound = "b",
        Negation = "n",
        Relation = "r",
        State = "q",
        Unchecked = "x",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub intent: Intent,
    pub tense: Tense,
    pub activity: Activity,
}
